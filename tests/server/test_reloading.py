"""A server takes up changed files, and is not harmed by bad ones."""

import os
import subprocess
import sys
import time

import pytest

from router import Router
from router.server import create_app, reloading, running
from router.storage import store
from serving import fetch, get, serving

TRIP = "24.9385,60.1652;24.9505,60.1745"


@pytest.fixture
def mapped(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAPPED_FROM_BYTES", 0)
    sample.save(tmp_path / "live.router")
    return tmp_path / "live.router"


def spoil(path):
    with path.open("r+b") as file:
        file.write(b"no map")
    os.utime(path, (0, 0))


def test_health_fails_when_routes_do(mapped):
    with serving(Router.open(mapped)) as url:
        assert fetch(f"{url}/health").status == 200
        spoil(mapped)
        assert fetch(f"{url}/route/v1/car/{TRIP}").status == fetch(f"{url}/health").status == 503


def test_a_map_that_is_read_as_a_copy_outlives_its_file(sample, mapped):
    with store.reading_copies_of([mapped]):
        city = Router.open(mapped)
    mapped.write_bytes(b"")
    ends = "Bulevardi 14", "Unioninkatu 45"
    assert city.route(*ends).distance_m == sample.route(*ends).distance_m


def test_a_change_is_told_once_and_only_when_the_writing_has_ended(tmp_path):
    path = tmp_path / "speeds.csv"
    path.write_text("a")
    watch = reloading.Watch([path])
    assert watch.changed() == []
    for text in ("ab", "abc"):
        path.write_text(text)
        assert watch.changed() == []
    assert [watch.changed(), watch.changed()] == [[path], []]


def test_a_map_of_another_profile_is_not_taken_up(sample, tmp_path, capsys):
    server = running.Server(old := create_app(sample))
    assert not reloading.reload(server, [tmp_path], lambda: create_app(Router.sample("foot")))
    assert server.app is old and "'car' would no longer be served" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", pytest.param("2", marks=pytest.mark.posix)])
def test_the_command_takes_up_good_files_and_passes_over_bad_ones(sample, tmp_path, workers):
    live, speeds = tmp_path / "live.router", tmp_path / "speeds.csv"
    sample.save(live)
    way = sample.route((60.1652, 24.9385), (60.1745, 24.9505)).way_ids[0]
    speeds.write_text(f"way_id,speed_kmh\n{way},20\n")
    command = [sys.executable, "-m", "router", "serve", live, "--speeds", speeds, "--port", "0"]
    with subprocess.Popen([*command, "--workers", workers], stderr=subprocess.PIPE, text=True) as child:

        def said(words):
            return next(line for line in child.stderr if words in line)

        def route():
            time.sleep(2 * running.CHECK_S)  # for the workers to be replaced
            return get(f"{url}route/v1/car/{TRIP}")["routes"][0]

        try:
            url = said("Serving").split()[1]
            first = route()
            speeds.write_text(f"way_id,speed_kmh\n{way},1\n")
            assert "new data is now served" in said("speeds.csv changed")
            slower = route()
            assert slower["duration"] > first["duration"]

            live.write_bytes(live.read_bytes()[:1000])
            assert "old data is still served" in said("live.router changed")
            assert route() == slower and fetch(f"{url}health").status == 200

            Router.sample(metric="distance").save(live)
            assert "new data is now served" in said("live.router changed")
            assert route()["weight_name"] == "distance"
        finally:
            child.kill()
