"""How the columns of orders and vehicles are read and paired."""

import datetime

import pytest

from router import InputError
from router.features.fleet.problem import FleetProblem
from router.features.fleet.tables import read_orders, read_vehicles
from router.traffic.calendar import Calendar

MONDAY = datetime.date(2027, 1, 11)


@pytest.fixture
def read(sample):
    def problem(orders, vans=({},), day=None):
        orders = read_orders([{"address": "A Street 1"} | order for order in orders], day)
        vans = read_vehicles([{"start": "B Street 2"} | van for van in vans])
        return FleetProblem(orders, vans, Calendar(sample._engine.network), day)

    return problem


@pytest.mark.parametrize(
    ("order", "van", "pairs"),
    [
        ({"weight": 4}, {"Max weight": 9}, [(4, 9)]),
        ({"size": "1,250.5"}, {"payload_kg": "2.000,5"}, [(1250.5, 2000.5)]),
        ({"pallets": 4}, {"capacity": 9}, [(4, 9)]),
        ({"pallets": 4}, {"payload": 1000, "pallets": 6}, [(4, 6)]),
        ({"Weight (kg)": 400}, {"capacity (t)": 1}, [(0.4, 1)]),
        ({"size": "1.5 t"}, {"maxweightkg": 900, "weight": 3.5}, [(1500, 900)]),
        ({"Vol. m³": 2, "Gewicht": 5}, {"Nutzlast": 7, "capacity_l": 3000}, [(5, 7), (2000, 3000)]),
        ({"kg": 5, "m3": 2}, {"capacity": 7, "capacity_m3": 3}, [(5, 7), (2, 3)]),
        ({"chilled pallets": 2, "dry pallets": 3}, {"Pallet spaces": 6}, [(5, 6)]),
        ({"No. of parcels": 5, "Parcel no": 4711, "Items": "milk"}, {"capacity": 6}, [(5, 6)]),
        ({"weight": 5, "net weight": 4, "price per kg": 2, "amount": 99}, {"payload": 6}, [(5, 6)]),
    ],
)
def test_loads_are_paired_by_kind_and_unit(read, order, van, pairs):
    demands = read([order], [van]).demands
    assert list(zip(demands.sizes[0], demands.capacities[0], strict=True)) == pairs


@pytest.mark.parametrize(
    ("order", "van", "column"),
    [
        ({"pallets": 4}, {"payload": 1000}, "pallets"),
        ({"weight_kg": 4, "volume_m3": 1}, {"capacity_kg": 9}, "volume_m3"),
        ({"weight_kg": 4, "volume_m3": 1}, {"capacity": 9}, "volume_m3"),
        ({"size": 4}, {"capacity_kg": 9, "capacity_m3": 9}, "size"),
    ],
)
def test_a_load_with_no_capacity_is_refused(read, order, van, column):
    with pytest.raises(InputError, match=f"The orders have .*'{column}'"):
        read([order], [van])


def test_a_cell_in_doubt_or_of_another_kind_leaves_its_order_out(read):
    problem = read([{"weight": size} for size in ("1.200", "3,5", "2 pallets")])
    assert "thousands or decimals" in problem.excluded[0]
    assert problem.demands.sizes[1, 0] == 3.5
    assert "not in weight" in problem.excluded[2]


def test_the_columns_that_bind_nothing_are_listed(read):
    notes = read([{"weight": 1, "fragile": "yes", "window": "8-9"}], [{"colour": "red"}]).notes
    orders, vans = (note for note in notes if note.kind == "carried")
    assert orders.endswith("'weight', 'fragile'.")
    assert vans.endswith("'colour'.")


@pytest.mark.parametrize("days", [("2027-01-11", "2027-01-12"), (46398, 46399), ("1/11/2027", "1/13/2027")])
def test_two_days_are_refused_unless_one_is_chosen(read, days):
    orders = [{"Delivery date": day} for day in days]
    with pytest.raises(InputError, match="several days: Monday 2027-01-11, "):
        read(orders)
    for problem in (
        read(orders, day=MONDAY),
        read(orders, [{"date": MONDAY}]),
        read(orders, [{"earliest": 46398.375}]),
    ):
        assert problem.day.date == MONDAY
        assert list(problem.excluded) == [1]


def test_a_date_in_doubt_is_settled_only_by_the_chosen_day(read):
    orders = [{"date": "11/01/2027"}, {"date": "12/01/2027"}]
    with pytest.raises(InputError, match="'11/01/2027' may have its day or its month first"):
        read(orders)
    assert read(orders, day=MONDAY).excluded == {1: "It is for another day, Tuesday 2027-01-12."}


def test_a_weekday_chooses_among_dates_and_a_roster(read):
    vans = [{"id": "a", "date": day} for day in ("2027-01-11", "2027-01-12")]
    problem = read([{"date": "2027-01-11"}, {"date": "2027-01-12", "vehicle": "a"}], vans, day=1)
    assert problem.day.date == datetime.date(2027, 1, 12)
    assert problem.demands.allowed.tolist() == [[False, False], [False, True]]


def test_from_is_a_time_or_a_place(read):
    timed = read([{"from": "9:00", "to": "10:00"}])
    assert timed.demands.spans_s[0] == [(9 * 3600, 10 * 3600)]
    assert timed.orders[0].pickup is None
    (order,) = read_orders([{"From": "A Street 1", "To": "B Street 2"}]).orders
    assert (order.pickup, order.stop) == ("A Street 1", "B Street 2")


def test_a_window_beside_earliest_and_latest_is_not_ignored(read):
    problem = read([{"latest": "9:00"}, {"window": "2-4pm"}, {"latest": "9:00", "window": "2-4pm"}])
    assert problem.demands.spans_s[1] == [(14 * 3600, 16 * 3600)]
    assert list(problem.excluded) == [2]


@pytest.mark.parametrize(
    ("van", "words"),
    [
        ({"earliest": "9:00", "latest": "5:00"}, "ends before it begins"),
        ({"shift": "8-12, 13-17"}, "only one span"),
        ({"break_window": "12-13"}, "break_min"),
        ({"shift": "14-22", "break_min": 30, "break_window": "12-13"}, "closes before its shift"),
        ({"max_stops": 2.5}, "whole number"),
    ],
)
def test_a_vehicle_whose_limits_make_no_sense_is_refused(read, van, words):
    with pytest.raises(InputError, match=words):
        read([{}], [van])
