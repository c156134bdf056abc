"""Shortcuts unpack rightly however few bits a large hierarchy leaves for the gap between their halves."""

from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_hierarchy import assert_finds_cheapest_paths, hierarchy_of
from test_search import cases

from router import Router
from router.core.arrays import records
from router.search.ch import query


@given(case=cases, gap_bits=st.integers(0, 2))
def test_a_gap_too_wide_for_its_bits_is_searched(case, gap_bits):
    with patch.object(query, "gap_bits_of", return_value=gap_bits):
        hierarchy = hierarchy_of(case)
    assert hierarchy.gap_bits == gap_bits
    assert_finds_cheapest_paths(case, hierarchy)


@pytest.mark.parametrize("half", [5, 2**31 - 1, -(2**30)], ids=["itself or later", "no arc", "no vertex"])
def test_impossible_halves_are_not_sound(sample, half):
    built = Router(sample._engine.prepared)._engine.hierarchy()
    assert query._is_sound(built)
    wide = records(query.HALVES, len(built.halves), first=~0, second=query.NO_HALF)
    assert query._is_sound(query.Hierarchy.of(built.upward, built.measures, wide, built.ranks))
    wide["first"][5] = half
    assert not query._is_sound(query.Hierarchy.of(built.upward, built.measures, wide, built.ranks))
    halves = built.halves.copy()
    halves[0] = half
    assert not query._is_sound(built._replace(halves=halves))
