"""Matrices streamed to Parquet: here, after a kill, and on a cluster of worker processes."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from filelock import FileLock

import router
from command import run
from router import InputError, Router
from router.features.matrix import cluster

STOPS = np.vstack([np.random.default_rng(0).uniform((60.165, 24.937), (60.172, 24.95), (59, 2)), (0, 0)])
BLOCKS = 18

# It hangs in the middle of its fourth block's write, to be killed there.
HANGING_JOB = """
import pathlib, sys, time
import numpy as np
from router import Router
from router.features.matrix import folder

folder.CELLS_PER_BLOCK = 200
folder.LONGEST_SIDE = 25
write, written = pathlib.Path.write_bytes, []

def write_or_hang(path, contents):
    if path.name.startswith(".part-"):
        written.append(path)
    if len(written) == 4:
        write(path, b"PAR1")
        print("hanging", flush=True)
        time.sleep(60)
    return write(path, contents)

pathlib.Path.write_bytes = write_or_hang
Router.sample().matrix_to_parquet(sys.argv[1], np.load(sys.argv[2]), threads=1)
"""


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr("router.features.matrix.folder.CELLS_PER_BLOCK", 200)
    monkeypatch.setattr("router.features.matrix.folder.LONGEST_SIDE", 25)


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return Router.sample(cache_dir=tmp_path_factory.mktemp("cache")).prepare()


def assert_holds(folder, matrix):
    frame = pd.read_parquet(folder).sort_values(["origin", "destination"])
    assert list(frame) == ["origin", "destination", "duration_s", "distance_m"]
    for name, positions in zip(("origin", "destination"), np.indices(matrix.duration_s.shape), strict=True):
        np.testing.assert_array_equal(frame[name], positions.ravel())
    for name in ("duration_s", "distance_m"):
        np.testing.assert_allclose(frame[name], getattr(matrix, name).ravel())
    assert (folder / "_SUCCESS").exists()


def stamps(folder, pattern="*.parquet"):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob(pattern)}


@pytest.mark.parametrize(("rows", "columns"), [(60, 60), (60, 1), (1, 60), (0, 5), (5, 0)])
def test_the_folder_holds_the_matrix(city, tmp_path, rows, columns):
    stored = city.matrix_to_parquet(tmp_path / "out", STOPS[:rows], STOPS[:columns])
    matrix = city.matrix(STOPS[:rows], STOPS[:columns])
    assert_holds(stored.folder, matrix)
    assert list(map(str, stored.problems)) == list(map(str, matrix.problems))
    assert (stored.blocks, stored.blocks_kept) == (len(stamps(stored.folder)), 0)


@pytest.mark.slow
def test_a_killed_job_resumes_without_redoing_a_block(city, tmp_path):
    folder = tmp_path / "out"
    np.save(tmp_path / "stops.npy", STOPS)
    command = [sys.executable, "-c", HANGING_JOB, folder, tmp_path / "stops.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(router.__file__).parents[1]) as job:
        try:
            assert job.stdout.readline().strip() == b"hanging"
        finally:
            job.kill()
    before = stamps(folder)
    assert len(before) == 3 and stamps(folder, ".*.part") and not (folder / "_SUCCESS").exists()

    stored = city.matrix_to_parquet(folder, STOPS, threads=2)
    assert (stored.blocks, stored.blocks_kept) == (BLOCKS, 3)
    assert before.items() <= stamps(folder).items() and not stamps(folder, ".*.part")
    assert_holds(folder, city.matrix(STOPS))


def test_a_block_cut_short_is_redone_even_from_a_copy_of_the_map(city, tmp_path):
    folder = city.matrix_to_parquet(tmp_path / "out", STOPS).folder
    os.truncate(next(folder.glob("*.parquet")), 100)
    city.save(tmp_path / "copy.router")
    assert Router.open(tmp_path / "copy.router").matrix_to_parquet(folder, STOPS).blocks_kept == BLOCKS - 1
    assert_holds(folder, city.matrix(STOPS))


def test_the_command_resumes_its_own_folder(tmp_path):
    (tmp_path / "stops.csv").write_text("lat,lon\n60.17,24.945\n60.166,24.95\n")
    arguments = "matrix", tmp_path / "stops.csv", "--sample", "--blocks", "-o", tmp_path / "out"
    assert run(*arguments).status == 0
    before = stamps(tmp_path / "out")
    assert run(*arguments).status == 0 and stamps(tmp_path / "out") == before


def test_another_job_is_refused(city, tmp_path, monkeypatch):
    city.matrix_to_parquet(tmp_path, STOPS)
    before = stamps(tmp_path, "*")
    with pytest.raises(InputError, match="differs in its origins"):
        city.matrix_to_parquet(tmp_path, STOPS[::-1], STOPS)
    with pytest.raises(InputError, match="differs in its map"):
        city.scenario(closed="Bulevardi").matrix_to_parquet(tmp_path, STOPS)
    monkeypatch.setattr("router.features.matrix.folder.CELLS_PER_BLOCK", 400)
    with pytest.raises(InputError, match="differs in its layout"):
        city.matrix_to_parquet(tmp_path, STOPS)
    assert stamps(tmp_path, "*") == before


def test_a_place_in_other_use_is_refused(city, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        city.matrix_to_parquet(tmp_path, STOPS)
    with pytest.raises(InputError, match="as a folder"):
        city.matrix_to_parquet(tmp_path / "notes.txt", STOPS)
    assert list(stamps(tmp_path, "*")) == ["notes.txt"]
    (folder := tmp_path / "busy").mkdir()
    with FileLock(folder / "_lock"), pytest.raises(InputError, match="Another run"):
        city.matrix_to_parquet(folder, STOPS)
    with pytest.raises(InputError, match="client must be"):
        city.matrix_to_parquet(folder, STOPS, client=8786)


@pytest.mark.slow
def test_a_cluster_outlives_a_killed_worker(city, tmp_path, monkeypatch):
    closed, folder = city.scenario(closed="Bulevardi"), tmp_path / "out"
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "workers")}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers) as client:
        originals, store, maps = set(client.nthreads()), cluster.store, {}

        def maps_held(dask_worker):
            return tuple(
                p.stat().st_ino for p in Path(dask_worker.local_directory).glob("router-*/map.router")
            )

        def store_and_kill(*arguments):
            store(*arguments)
            if len(stamps(folder)) == 2:
                next(iter(workers.workers.values())).process.process.kill()
                deadline = time.monotonic() + 120
                while not set(client.nthreads()) - originals:  # its nanny starts another
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
            if len(stamps(folder)) == BLOCKS:
                maps.update(client.run(maps_held))

        monkeypatch.setattr(cluster, "store", store_and_kill)
        closed.matrix_to_parquet(folder, STOPS, client=client)
        assert_holds(folder, closed.matrix(STOPS))
        (first,), (second,) = maps.values()
        assert first == second and len(set(maps) - originals) == 1  # both workers hold the same one file
        assert set(client.run(maps_held).values()) == {()}

        # By address, and on the replacement alone.
        monkeypatch.setattr(cluster, "store", store)
        client.retire_workers(list(set(maps) & originals), close_workers=True)
        next(folder.glob("*.parquet")).unlink()
        stored = closed.matrix_to_parquet(folder, STOPS, client=workers.scheduler_address)
        assert stored.blocks_kept == BLOCKS - 1
        assert_holds(folder, closed.matrix(STOPS))


@pytest.mark.slow
def test_a_machine_that_joins_later_is_sent_the_map_in_pieces(city, tmp_path, monkeypatch):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "workers")}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, **options) as workers, Client(workers) as client:
        monkeypatch.setattr(cluster, "PIECE_BYTES", 100_000)
        monkeypatch.setattr(cluster, "announce", lambda _waiting: workers.scale(1))
        city.matrix_to_parquet(tmp_path / "out", STOPS, client=client)
    assert_holds(tmp_path / "out", city.matrix(STOPS))


def matrix_command(folder, address):
    np.savetxt(folder / "stops.csv", STOPS[:-1], delimiter=",", header="lat,lon", comments="")
    return "matrix", folder / "stops.csv", "--sample", "-o", folder / "out", "--scheduler", address


@contextmanager
def started(*arguments, **options):
    """Run a module in a process of its own, where everything that Dask logs can be seen."""
    command = [sys.executable, "-m", *arguments]
    root = Path(router.__file__).parents[1]
    with subprocess.Popen(command, cwd=root, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def scheduler_without_workers(folder):
    file = folder / "scheduler.json"
    options = "--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with started("distributed.cli.dask_scheduler", *options, "--scheduler-file", file) as scheduler:
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        yield scheduler, json.loads(file.read_text())["address"]


@pytest.mark.slow
def test_the_command_runs_on_a_scheduler(city, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "workers")}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as workers, Client(workers) as client:
        status, out, _ = run(*matrix_command(tmp_path, workers.scheduler_address))
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert status == 0 and f"Blocks: {sum(executed.values())} (0 kept)" in out
    assert_holds(tmp_path / "out", city.matrix(STOPS[:-1]))


def test_a_closed_address_is_one_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "SILENT_WAIT_S", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listens, so that nothing else can take the port
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with dask.config.set({"distributed.comm.timeouts.connect": "0.5s"}):
            status, _, err = run(*matrix_command(tmp_path, address))
    assert status == 1
    assert f"Waiting for a Dask scheduler at {address}" in err
    assert err.splitlines()[-1].startswith(f"Error: Cannot reach a Dask scheduler at {address}")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_scheduler_that_goes_away_is_one_error(tmp_path, stop):
    with (
        scheduler_without_workers(tmp_path) as (scheduler, address),
        started("router", *matrix_command(tmp_path, address), stderr=subprocess.PIPE) as job,
    ):
        assert any("Waiting for a worker" in line for line in job.stderr)
        getattr(scheduler, stop)()
        err = job.communicate(timeout=20)[1]  # sooner than Dask gives up reconnecting
    assert job.returncode == 1 and "Traceback" not in err
    assert err.splitlines()[-1].startswith("Error: The connection to the Dask scheduler was lost")
    assert not (tmp_path / "out" / "_SUCCESS").exists()
