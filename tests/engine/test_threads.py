"""One router shared by threads, and long work ended by Ctrl-C."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from command import python
from router import Router
from router.search.ch import contraction
from trips import cells, scattered, table

DEADLINE_S = 60


@pytest.mark.parametrize("hierarchy", [True, False])
def test_results_do_not_depend_on_the_number_of_threads(hierarchy):
    city = Router.sample().prepare(hierarchy=hierarchy)
    points = scattered(city, 1200)
    for ask in (
        lambda threads: city.matrix(points[:49], threads=threads),
        lambda threads: city.matrix(points, points[:2], threads=threads),
        lambda threads: city.routes(points.reshape(-1, 4), threads=threads),
    ):
        assert_array_equal(cells(ask(5)), cells(ask(1)))


def test_threads_share_a_router_while_its_hierarchy_is_built(tmp_path, monkeypatch):
    city = Router.sample(cache_dir=tmp_path)
    points = scattered(city, 8)
    expected, pairs = table(city, points, points), [(a, b) for a in points for b in points]
    builds, has_begun, may_end, contract = [], threading.Event(), threading.Event(), contraction.contract

    def held_up(*arguments):
        builds.append(arguments)
        has_begun.set()
        assert may_end.wait(DEADLINE_S)
        return contract(*arguments)

    def ask(algorithm):
        assert_array_equal(table(city, points, points, algorithm=algorithm), expected)
        assert_array_equal(cells(city.matrix(points, threads=2)), expected)
        assert_array_equal(cells(city.routes(pairs, algorithm=algorithm, threads=2)), expected.reshape(-1, 2))

    monkeypatch.setattr(contraction, "contract", held_up)
    with ThreadPoolExecutor(6) as pool:
        try:
            waiting = [pool.submit(ask, "ch") for _ in range(3)]
            assert has_begun.wait(DEADLINE_S)
            pool.submit(ask, "auto").result(DEADLINE_S)  # what needs no hierarchy does not wait for it
            waiting += [pool.submit(ask, "auto") for _ in range(9)]
        finally:
            may_end.set()
        for future in waiting:
            future.result(DEADLINE_S)
    assert len(builds) == 1


def test_threads_share_a_router_while_it_is_prepared_anew():
    city = Router.sample()
    points = scattered(city, 8)
    expected = table(city, points, points)
    with ThreadPoolExecutor(3) as pool:
        preparing = pool.submit(lambda: [city.prepare(count, count % 2 == 0) for count in range(1, 5)])
        for found in pool.map(lambda _: cells(city.matrix(points)), range(40)):
            assert_array_equal(found, expected)
        preparing.result(DEADLINE_S)


INTERRUPTED = """
import faulthandler, os, signal, sys, threading
sys.path.insert(0, sys.argv[1])
from numpy.testing import assert_allclose
from router import Router
from router.core.progress import Progress
from trips import cells, grid, scattered, table

signal.signal(signal.SIGINT, signal.default_int_handler)
city = Router.from_networkx(grid(32))
points = scattered(city, 5)
expected, advance = table(city, points, points), Progress.advance

def interrupt(title, work):
    shares = []

    def watched(progress, amount=1):
        advance(progress, amount)
        if amount and progress._title == title:
            shares.append(progress._done / progress._total)
            if len(shares) == 1:
                threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()

    Progress.advance = watched
    faulthandler.dump_traceback_later(int(sys.argv[2]), exit=True)
    try:
        work()
    except KeyboardInterrupt:
        print(title, "ended early" if shares[-1] < 1 else "ran on")
    Progress.advance = advance
    assert_allclose(cells(city.matrix(points)), expected)
    assert_allclose(table(city, points, points, algorithm="auto"), expected)

interrupt("Building the hierarchy", city.prepare)
assert city.info()["hierarchy_arcs"] is None
city.prepare()
many = scattered(city, 100_000)
for threads in 1, 2:
    interrupt("Matrix", lambda: city.matrix(many[:6000], threads=threads))
    interrupt("Routes", lambda: city.routes(many.reshape(-1, 4), algorithm="dijkstra", threads=threads))
"""


@pytest.mark.slow
@pytest.mark.posix
def test_ctrl_c_ends_long_work_and_leaves_the_router_right(sample, tmp_path):
    status, out, err = python(
        "-c", INTERRUPTED, str(Path(__file__).parents[1]), str(DEADLINE_S), cwd=tmp_path
    )
    assert status == 0, err
    titles = ["Building the hierarchy", *["Matrix", "Routes"] * 2]
    assert out.splitlines() == [f"{title} ended early" for title in titles]
