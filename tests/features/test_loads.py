"""Loads are held against single routes."""

import csv
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from browser import THE_MAP, opened, painted_share
from command import run
from drawing import Drawing
from router import InputError, Route, Router

A, B, C = "Bulevardi 14", "Unioninkatu 45", "Annankatu 1"


def test_loads_are_the_sums_of_the_routes(sample, monkeypatch):
    monkeypatch.setattr("router.features.loads.TRIPS_PER_BATCH", 64)
    random, streets = np.random.default_rng(2), sample._engine.network.streets
    stops = [*sample.addresses()[::20], *map(tuple, streets.coordinates(streets.edges["first_point"][::20]))]
    pairs = [(stops[a], stops[b]) for a, b in random.integers(len(stops), size=(300, 2))]
    pairs += [(A, A), (A, "Nowhere 1")]
    weights = random.integers(0, 5, len(pairs))
    routes, expected = sample.routes(pairs), Counter()
    for route, weight in zip(routes, weights, strict=True):
        for edge in route._trip.pieces["edge"].tolist() if isinstance(route, Route) else ():
            expected[edge] += weight
    found = sample.loads(iter(pairs), weights)
    assert dict(zip(found.edge_ids.tolist(), found.load.tolist(), strict=True)) == +expected
    assert found.problems.keys() == routes.problems.keys() >= {301}
    assert found.total == np.delete(weights, list(routes.problems)).sum()


def test_lines_run_as_the_trip_does_and_a_via_counts_once(sample):
    route = sample.route(A, C, B)
    rows = sample.loads([(A, C, B)], 2).to_gdf().set_index("edge_id")
    edges = route._trip.pieces["edge"]
    edges = edges[np.diff(edges, prepend=-1) != 0]
    assert rows["load"].to_dict() == Counter(2 * edges.tolist())
    lines = rows.geometry[edges].tolist()
    assert all(lines[i].coords[-1] == lines[i + 1].coords[0] for i in range(len(lines) - 1))


def test_a_closure_moves_the_load(sample):
    before = sample.loads([(A, B)], [7])
    way = int(before.to_gdf().set_index("edge_id").way_id[sample.route(A, B)._trip.pieces["edge"][20]])
    change = (sample.scenario(closed=way).loads([(A, B)], [7]) - before).to_gdf()
    assert set(change["load"]) == {7, -7}
    assert set(change["load"][change.way_id == way]) == {-7}
    assert (change["after"] - change["before"]).equals(change["load"])
    assert (before - before).to_gdf().empty
    with pytest.raises(InputError, match="one map"):
        before - Router.sample("foot").loads([(A, B)])


def test_a_table_of_flows(sample):
    flows = pd.DataFrame({"from": [A, A, A], "to": B, "Trips": ["1 200", "2,5", "n/a"], "tonnes": [1, 2, 3]})
    found = sample.loads(flows)
    assert (set(found.load), list(found.problems)) == ({1202.5}, [2])
    assert set(sample.loads(flows, "tonnes").load) == {6}
    assert set(sample.loads(flows.to_dict("records"), 1).load) == {3}
    with pytest.raises(InputError, match="thousands or decimals"):
        sample.loads(flows.assign(Trips=["1,200", "3", "4"]))
    for pairs, weights in (
        ([], None),
        ([(A, B)], [1, 2]),
        (iter([(A, B)]), []),
        (flows, "cars"),
        ([(A, B)], [np.nan]),
    ):
        with pytest.raises(InputError):
            sample.loads(pairs, weights)


def test_each_trip_of_a_table_has_the_rules_of_its_own_time(tmp_path):
    closed_by_day = "motor_vehicle:conditional=no @ (07:00-19:00)"
    drawing = Drawing("abcd\n ef", {"ab": "", "bc": closed_by_day, "cd": "", "befc": ""})
    city = drawing.open(tmp_path)
    ends = {"from": "{}, {}".format(*drawing.points["a"]), "to": "{}, {}".format(*drawing.points["d"])}
    trips = [ends | {"depart": "23:00", "trips": 5}, ends | {"depart": "12:00", "trips": 2}]
    load = city.loads(trips).to_frame().groupby("way_id")["load"].max()
    assert [load[drawing.way_id[way]] for way in ("ab", "bc", "befc")] == [7, 5, 2]


def test_the_command(tmp_path):
    (flows := tmp_path / "flows.csv").write_text(f"Survey\n\nFrom;To;Flow\n{A};{B};10\n{A};;3\nTotal;;13\n")
    done = run("loads", flows, "--sample", "-o", tmp_path / "out.csv")
    assert "flows.csv, row 5: To:" in done.out
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines(), delimiter=";")
    assert {row["load"] for row in rows} == {"10"}
    assert "--close" in run("loads", flows, "--sample", "--change", "-o", tmp_path / "out.csv").err


def test_a_change_compares_the_same_time_of_day(tmp_path):
    (trips := tmp_path / "trips.csv").write_text(f"from,to\n{A},{B}\n")
    options = (
        "--sample",
        "--avoid",
        "ferry",
        "--depart",
        "Mon 08:15",
        "--change",
        "-o",
        tmp_path / "out.csv",
    )
    assert "No street's load changes" in run("loads", trips, *options).out
    assert "0 take longer and 0 are quicker" in run("access", "--to", "amenity=pharmacy", *options).out


def test_pages_are_painted_and_keep_names_as_text(browser, sample, tmp_path):
    name, loads = "<img src=x onerror=alert(1)>", sample.loads([(A, B)])
    home = sample.geocode(A)
    sample.access([home], [B]).save(tmp_path / "access.html", names=([name], None))
    loads.save(tmp_path / "loads.html")
    (loads - loads).save(tmp_path / "same.html")
    with opened(browser, tmp_path / "access.html") as page:
        at = page.evaluate(f"{THE_MAP}.latLngToContainerPoint([{home.lat}, {home.lon}])")
        page.mouse.move(at["x"], at["y"])
        assert name in page.locator(".leaflet-tooltip").inner_text()
        assert painted_share(page, "canvas.sr-dots") > 0
    with opened(browser, tmp_path / "loads.html") as page:
        assert painted_share(page, "canvas.sr-loads") > 0.002
    with opened(browser, tmp_path / "same.html") as page:
        assert "No street's load changes" in page.locator(".sr-panel").inner_text()
