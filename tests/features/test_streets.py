"""The streets as a table, and the tags of routes."""

from dataclasses import replace

import pandas as pd
import pytest

from drawing import Drawing
from router import InputError, MapFileError, Router

A, B, C = "Bulevardi 14", "Unioninkatu 45", "Annankatu 1"
TOWN = Drawing(
    "a b c d",
    {"ab": "name=High Street|surface=sett|note=ä=b", "bc": "oneway=yes|direction=up", "cd": "surface=sett"},
)


def test_each_open_direction_has_a_row_with_its_ways_tags(tmp_path):
    TOWN.open(tmp_path).save(tmp_path / "town.router")
    rows = Router.open(tmp_path / "town.router").streets(["surface", "name", "direction", "lit"]).to_gdf()
    rows = rows.sort_values(["way_id", "edge_id"]).fillna("")
    assert rows[["way_id", "direction", "name", "surface", "direction_2", "lit"]].values.tolist() == [
        [1, "forward", "High Street", "sett", "", ""],
        [1, "backward", "High Street", "sett", "", ""],
        [2, "forward", "", "", "up", ""],
        [3, "forward", "", "sett", "", ""],
        [3, "backward", "", "sett", "", ""],
    ]
    assert rows.geometry.iloc[0] == rows.geometry.iloc[1].reverse()


def test_a_breakdown_adds_up_the_metres_of_each_value(tmp_path):
    route = TOWN.route(TOWN.open(tmp_path), "ad")
    third_m = route.distance_m / 3
    assert route.breakdown("surface") == pytest.approx({"sett": 2 * third_m, None: third_m}, abs=0.05)


def test_routes_loads_and_matches_share_the_streets_ids(sample):
    streets = sample.streets("surface").to_frame().set_index("edge_id")
    route = sample.route(A, B)
    edges = route.to_gdf(tags="surface")
    for column in ("way_id", "surface"):
        assert edges[column].equals(streets[column][edges.edge_id].reset_index(drop=True))
    assert set(sample.loads([(A, B)]).edge_ids) == set(edges.edge_id)
    matched = sample.match(route.coordinates).to_frame()
    assert matched.way_id.tolist() == streets.way_id[matched.edge_id].tolist()


@pytest.mark.parametrize("closed", [(), "Bulevardi"])
def test_the_edges_of_many_trips_are_those_of_each(sample, closed):
    trips = [(A, B), (A, "Nowhere Lane 5"), (B, C, A), (C, C), *[(C, B), (B, A)] * 20]
    routes = sample.scenario(closed=closed).routes(trips)
    edges = routes.edges(["lit"]).to_frame()
    assert set(edges.pair) == set(range(len(trips))) - {1, 3}
    for pair in (0, 2, 42, 43):
        expected = pd.DataFrame(routes[pair].to_gdf(["lit"]).drop(columns="geometry"))
        found = edges[edges.pair == pair].drop(columns="pair").reset_index(drop=True)
        assert found.fillna("").values.tolist() == expected.fillna("").values.tolist()


def test_tags_that_cannot_be_given_are_an_error(sample):
    with pytest.raises(InputError, match="OSM keys"):
        sample.streets([3])
    prepared = sample._engine.prepared
    released = Router(replace(prepared, network=replace(prepared.network, tags=None)))
    assert len(released.streets()) == len(sample.streets())
    with pytest.raises(MapFileError, match="Prepare it again"):
        released.streets("lit")
