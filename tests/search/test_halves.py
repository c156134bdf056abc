"""Shortcuts unpack rightly however few bits a large hierarchy leaves for the gap between their halves."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st
from test_hierarchy import assert_finds_cheapest_paths, hierarchy_of
from test_search import cases

from router.search.ch import query


@given(case=cases, gap_bits=st.integers(0, 2))
def test_a_gap_too_wide_for_its_bits_is_searched(case, gap_bits):
    with patch.object(query, "_gap_bits", return_value=gap_bits):
        hierarchy = hierarchy_of(case)
    assert hierarchy.gap_bits == gap_bits
    assert_finds_cheapest_paths(case, hierarchy)
