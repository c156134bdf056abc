"""The times and lengths along streets are those of routes, less the walks to the doors."""

import pytest

from router import Router
from router.engine.street_times import StreetTimes
from router.engine.trees import DURATION, LENGTH
from router.search.graph import BACKWARD, FORWARD, NONE


@pytest.mark.parametrize("measure", [DURATION, LENGTH])
@pytest.mark.parametrize("search_side", [FORWARD, BACKWARD])
def test_no_door_is_counted(measure, search_side):
    engine = Router.sample("foot")._engine
    ends = engine.snap(["Bulevardi 14", "Unioninkatu 40"])
    assert (ends.records["junction"] == NONE).all()
    (leg,) = engine.route(ends).legs
    own, other = ends.records[:1], ends.records[1:]
    if search_side == BACKWARD:
        own, other = other, own
    assert own["off_road_cm"][0] > 100
    times = StreetTimes(engine, own, search_side, other["edge"], measure=measure)
    shares = other["along_cm"] / engine.network.streets.edges["length_cm"][other["edge"]]
    on_streets = leg[measure.field] - leg["off_road_cm" if measure.is_length else "off_road_ms"]
    assert times.at(other["edge"], shares)[0] == pytest.approx(on_streets / measure.scale, abs=0.02)
