"""Looking ids up among sorted ones."""

import numpy as np
import pytest

from router.graph.extract import positions_in


@pytest.mark.parametrize("count", [0, 1, 2, 3, 7, 8, 9, 100])
def test_each_id_is_found_at_its_first_row(count):
    known = np.sort(np.random.default_rng(count).integers(-20, 60, count))
    rows = known.tolist()
    ids = np.arange(-25, 65, dtype=np.int32)[::-1]
    assert positions_in(known, ids).tolist() == [rows.index(each) if each in rows else -1 for each in ids]
