"""Joining edges into lines, held against shapely."""

import numpy as np
import pytest
import shapely

from router import Router
from router.output.backdrop import edge_tags
from router.output.lines import joined_edges, pixels


@pytest.fixture(scope="module")
def network():
    return Router.sample()._engine.network


@pytest.mark.parametrize("has_one_tag", [False, True])
def test_edges_are_joined_as_shapely_joins_them(network, has_one_tag):
    streets = network.streets
    edges = np.random.default_rng(1).permutation(len(streets.edges))[: len(streets.edges) * 9 // 10]
    tags = edge_tags(streets, edges) * (not has_one_tag)
    xy, counts, line_tags = joined_edges(streets, edges, tags, 25)
    ours = shapely.linestrings(xy, indices=np.arange(len(counts)).repeat(counts))
    coordinates, counts = streets.shapes(edges)
    pieces = shapely.linestrings(pixels(coordinates, 25), indices=np.arange(len(edges)).repeat(counts))
    assert (np.diff(line_tags) >= 0).all()
    for tag in np.unique(tags):
        theirs = shapely.line_merge(shapely.multilinestrings(pieces[tags == tag]))
        own = shapely.multilinestrings(ours[line_tags == tag])
        assert own.length == pytest.approx(theirs.length) and own.equals(theirs)
        assert len(own.geoms) == shapely.get_num_geometries(theirs)
