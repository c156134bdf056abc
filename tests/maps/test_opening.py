"""Opening, preparing and saving maps, and the cache."""

import bz2
import gzip
import os

import osmium
import pytest

from drawing import Drawing
from router import ALGORITHMS, CAR, InputError, MapFileError, Router
from router.maps import cached_maps

START, END = "Bulevardi 14", "Unioninkatu 45"
STREET = Drawing("a b c", {"ab": "", "bc": ""})


def entries(cache):
    """Return each cached map with what changes when it is written again."""
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in cache.rglob("*.router")}


@pytest.mark.parametrize("suffix", [".osm.gz", ".osm.bz2", ".osm.pbf"])
def test_every_format_gives_the_same_route(suffix, tmp_path):
    plain, packed = STREET.write(tmp_path), tmp_path / f"street{suffix}"
    if suffix == ".osm.pbf":
        with osmium.SimpleWriter(str(packed)) as writer:
            osmium.apply(str(plain), writer)
    else:
        packed.write_bytes((gzip if suffix == ".osm.gz" else bz2).compress(plain.read_bytes()))
    expected = STREET.route(Router.open(plain), "ac")
    assert STREET.route(Router.open(str(packed)), "ac").as_dict() == expected.as_dict()


@pytest.mark.parametrize(("landmarks", "selection"), [(1, "avoid"), (5, "farthest"), (64, "avoid")])
def test_a_saved_map_routes_as_the_original(landmarks, selection, sample, tmp_path):
    city = Router.sample().prepare(landmarks, selection=selection)
    city.save(tmp_path / "city.router")
    copy = Router.open(tmp_path / "city.router")

    assert copy.info() == city.info()
    assert (copy.info()["landmarks"], copy.info()["landmark_selection"]) == (landmarks, selection)
    for algorithm in ALGORITHMS:
        route = copy.route(START, END, algorithm=algorithm)
        assert route.as_dict() == city.route(START, END, algorithm=algorithm).as_dict()
        assert route.cost == sample.route(START, END).cost


@pytest.mark.slow
def test_preparing_twice_writes_the_same_bytes(tmp_path):
    for name in "ab":
        Router.sample(cache_dir=tmp_path / name).prepare().save(tmp_path / f"{name}.router")
    assert (tmp_path / "a.router").read_bytes() == (tmp_path / "b.router").read_bytes()


def test_a_saved_map_keeps_its_profile_and_metric(tmp_path):
    saved = tmp_path / "street.router"
    STREET.open(tmp_path, profile="foot", metric="distance").save(saved)
    assert repr(Router.open(saved)) == "<Router drawing.osm: foot, by distance>"
    with pytest.raises(MapFileError, match="'foot', not 'car'"):
        Router.open(saved, profile="car")
    with pytest.raises(MapFileError, match="'distance', not 'time'"):
        Router.open(saved, metric="time")


def test_a_map_is_saved_only_as_a_router_file(sample, tmp_path):
    with pytest.raises(InputError, match=r"city\.osm"):
        sample.save(tmp_path / "city.osm")
    assert not list(tmp_path.iterdir())


def test_the_second_opening_comes_from_the_cache(tmp_path):
    expected = STREET.route(STREET.open(tmp_path, cache_dir=tmp_path), "ac").as_dict()
    before = entries(tmp_path)
    assert STREET.route(STREET.open(tmp_path, cache_dir=tmp_path), "ac").as_dict() == expected
    assert len(before) == 1
    assert entries(tmp_path) == before


def test_the_cache_is_where_the_environment_says(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTER_CACHE", str(tmp_path / "cache"))
    STREET.open(tmp_path)
    assert len(entries(tmp_path / "cache")) == 1


@pytest.mark.parametrize("as_on_windows", [False, True])
def test_the_cache_notices_an_edit_that_keeps_size_and_date(as_on_windows, tmp_path, monkeypatch):
    if as_on_windows:
        monkeypatch.setattr(cached_maps, "STAMPS_SHOW_EVERY_EDIT", False)
        monkeypatch.setattr(cached_maps, "SETTLED_AFTER_NS", -1)
        monkeypatch.setattr(cached_maps, "stamp_of", lambda status: [status.st_size, status.st_mtime_ns])
    durations_s = []
    for limit in (10, 20):
        street = Drawing("a b", {"ab": f"maxspeed={limit}"})
        source = street.write(tmp_path)
        os.utime(source, (1e9, 1e9))
        durations_s.append(street.route(Router.open(source), "ab").duration_s)
    assert durations_s[0] > durations_s[1]


def test_the_cache_keeps_profiles_rules_and_metrics_apart(tmp_path):
    slow = CAR.derive(max_speed_kmh=7)
    variants = [{}, {"profile": "foot"}, {"profile": slow}, {"metric": "distance"}]
    assert len({STREET.route(STREET.open(tmp_path, **options), "ac").cost for options in variants}) == 4


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_cache_entry_is_made_again(kept, tmp_path):
    STREET.open(tmp_path, cache_dir=tmp_path).prepare()  # the routes below add a hierarchy too
    (entry,) = entries(tmp_path)
    whole = entry.read_bytes()
    entry.write_bytes(whole[: int(kept * len(whole))])
    assert STREET.spell(STREET.route(STREET.open(tmp_path, cache_dir=tmp_path), "ac")) == "abc"
    assert entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path):
    (tmp_path / "a file").touch()
    assert STREET.spell(STREET.route(STREET.open(tmp_path, cache_dir=tmp_path / "a file"), "ac")) == "abc"
