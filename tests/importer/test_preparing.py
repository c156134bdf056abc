"""A file that plainly will not fit is refused before it is read."""

import shutil
from types import SimpleNamespace

import psutil
import pytest

from router import MapFileError, Router
from router.importer import preparing
from router.maps.opening import SAMPLE

HELSINKI = (60, 24, 61, 25)


@pytest.fixture
def country(tmp_path):
    """A file of 200 MB that begins as PBF. The rest is blank, so reading it would fail in other words."""
    with (tmp_path / "country.osm.pbf").open("wb") as file:
        file.write(SAMPLE.read_bytes())
        file.truncate(200_000_000)
    return tmp_path / "country.osm.pbf"


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/jobs/mine", {"jobs/mine/memory.max": "max", "jobs/memory.max": "50000000"}),
        ("5:cpu:/\n4:memory:/docker/mine", {"memory/memory.limit_in_bytes": "50000000"}),
    ],
    ids=["version 2", "version 1"],
)
def test_a_containers_memory_limit_counts_unless_an_area_is_cut(groups, limits, country, monkeypatch):
    monkeypatch.setattr(preparing, "CGROUPS", country.parent)
    monkeypatch.setattr(preparing, "OWN_CGROUPS", country.parent / "own")
    for name, text in (limits | {"own": groups}).items():
        (country.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (country.parent / name).write_text(f"{text}\n")
    with pytest.raises(MapFileError, match=r"over 100 MB of memory.*may use 50 MB.*within="):
        Router.open(country)
    with pytest.raises(MapFileError, match="blank after byte"):
        Router.open(country, within=HELSINKI)


@pytest.mark.parametrize("within", [None, HELSINKI])
def test_too_little_disk_is_refused(within, country, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=90_000_000))
    with pytest.raises(MapFileError, match=r"temporary files.*90 MB free.*TMPDIR"):
        Router.open(country, within=within)


def test_memory_is_known_where_swap_is_not(monkeypatch):
    def disabled():
        raise RuntimeError("Performance counters may be disabled.")

    monkeypatch.setattr("psutil.swap_memory", disabled)
    monkeypatch.setattr(preparing, "_cgroup_limits", list)
    assert preparing.memory_limit_bytes() == psutil.virtual_memory().total
