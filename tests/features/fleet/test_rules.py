"""Every rule of a day holds on a plan's visits and routes, by a check apart from the planner's own."""

import datetime
import random

import numpy as np
import pytest

from router import InputError, Note
from router.features.fleet import planning
from router.features.fleet.dispatch import Dispatcher

DEPOT, SHOP, CAFE = "Bulevardi 14", "Unioninkatu 45", "Annankatu 1"
VAN = {"id": "van", "start": DEPOT, "earliest": "08:00"}
LOADS = {"weight_kg": "capacity_kg", "volume_m3": "capacity_m3"}


def clock(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"


def spans_of(text):
    ends = [[end.split(":") for end in span.split("-")] for span in text.split(", ")]
    return [[3600 * int(hours) + 60 * int(minutes) for hours, minutes in span] for span in ends]


def made_day(seed, count=24):
    """Return a short day with every kind of rule, and more orders than fit."""
    rng = random.Random(seed)

    def point(prefix=""):
        return {f"{prefix}lat": rng.uniform(60.165, 60.173), f"{prefix}lon": rng.uniform(24.937, 24.951)}

    def span(first, last, lengths):
        opens = rng.randrange(first, last)
        return f"{clock(opens)}-{clock(opens + rng.choice(lengths))}"

    orders = []
    for index in range(count):
        windows = ["08:00-12:00", span(480, 570, [5, 30]), f"{span(480, 510, [10])}, {span(540, 570, [10])}"]
        order = {
            "id": index,
            "weight_kg": rng.choice([10, 40.5, 120]),
            "volume_m3": rng.choice([0.1, 0.2, 0.7]),
            "window": rng.choice(windows),
            "service_min": rng.choice([1, 4, 9]),
            "skills": rng.choice(["", "", "cold", "cold, lift"]),
            "vehicle": rng.choice(["", "", "", "", "b"]),
            "priority": rng.choice([0, 0, 1, 5]),
        }
        orders.append(order | point() | (point("from_") if rng.random() < 0.25 else {}))
    vans = [
        {
            "id": name,
            "start": rng.choice([DEPOT, SHOP]),
            "end": rng.choice(["", "open", CAFE]),
            "shift": span(480, 500, [70, 110]),
            "capacity_kg": rng.choice([150, 400]),
            "capacity_m3": rng.choice([0.9, 2]),
            "skills": skills,
            "reloads": rng.choice([0, 1, 2]),
            "reload_min": 3,
            "break_min": rng.choice([0, 10, 15]),
            "break_window": span(505, 535, [0, 20]),
            "max_stops": rng.choice([5, 9, 99]),
        }
        for name, skills in (("a", ""), ("b", "cold"), ("c", "lift, cold"))
    ]
    return orders, vans


def check_plan(plan, orders, vans):
    by_id = {order["id"]: order for order in orders}
    delivered = [visit.order for visit in plan.visits if visit.kind == "delivery"]
    assert sorted([*delivered, *plan.unassigned]) == sorted(by_id)
    for totals in plan.as_dict()["vehicles"]:
        (van,) = (van for van in vans if van["id"] == totals["vehicle"])
        visits = [visit for visit in plan.visits if visit.vehicle == van["id"]]
        check_times(visits, plan.routes[van["id"]], totals["depart_s"], van, by_id)
        check_cargo(visits, van, by_id)


def check_times(visits, route, depart_s, van, by_id):
    ((begins, ends),) = spans_of(van["shift"])
    ((break_opens, break_closes),) = spans_of(van["break_window"])
    legs = list(route.legs)
    now = depart_s
    assert now >= begins
    for visit in visits:
        if visit.kind == "break":
            assert max(break_opens, begins if visit is visits[0] else now) <= visit.start_s <= break_closes
            assert visit.leave_s - visit.start_s == pytest.approx(60 * van["break_min"])
            now = max(now, visit.leave_s)
            continue
        leg = legs.pop(0)
        if leg.depart:
            midnight = leg.depart.replace(hour=0, minute=0, second=0, microsecond=0)
            assert (leg.depart - midnight).total_seconds() == pytest.approx(now, abs=0.01)
        assert visit.arrive_s == pytest.approx(now + leg.duration_s, abs=0.01)
        assert visit.start_s >= visit.arrive_s
        place = (leg.stops[1].lat, leg.stops[1].lon)
        if visit.kind == "reload":
            assert place == (route.stops[0].lat, route.stops[0].lon)
            stay_min = van["reload_min"]
        else:
            order = by_id[visit.order]
            prefix = "from_" if visit.kind == "pickup" else ""
            assert place == (order[f"{prefix}lat"], order[f"{prefix}lon"])
            assert prefix or any(
                opens <= visit.start_s <= closes for opens, closes in spans_of(order["window"])
            )
            stay_min = order["service_min"]
        assert visit.leave_s - visit.start_s == pytest.approx(60 * stay_min)
        now = visit.leave_s
    assert len(legs) == (van["end"] != "open")
    now += sum(leg.duration_s for leg in legs)
    assert now <= ends + 0.01
    needs_break = van["break_min"] > 0 and now > break_opens + 0.01
    assert [visit.kind for visit in visits].count("break") == needs_break


def check_cargo(visits, van, by_id):
    kinds = [visit.kind for visit in visits]
    assert kinds.count("reload") <= van["reloads"]
    assert kinds.count("delivery") + kinds.count("pickup") <= van["max_stops"]
    on_board = []
    for index, visit in enumerate([None, *visits]):
        if visit is None or visit.kind == "reload":
            trip = visits[index : [*kinds, "reload"].index("reload", index)]
            on_board += [v.order for v in trip if v.kind == "delivery" and "from_lat" not in by_id[v.order]]
        elif visit.kind == "pickup":
            on_board.append(visit.order)
        elif visit.kind == "delivery":
            on_board.remove(visit.order)
            order = by_id[visit.order]
            assert order["vehicle"] in ("", van["id"])
            assert set(order["skills"].split(", ")) <= {"", *van["skills"].split(", ")}
        for size, capacity in LOADS.items():
            assert sum(by_id[each][size] for each in on_board) <= van[capacity] + 1e-9
    assert not on_board


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_every_rule_holds_on_a_made_day(sample, seed):
    orders, vans = made_day(seed)
    city = sample.at("08:30") if seed % 3 == 2 else sample
    plan = city.fleet(orders, vans, 0.1, side="kerb" if seed % 2 else "any")
    check_plan(plan, orders, vans)
    assert len(orders) - len(plan.unassigned) >= 6


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_solver_that_ignores_the_rules_cannot_spoil_a_plan(sample, monkeypatch, seed):
    orders, vans = made_day(seed, 12)

    def careless(search, should_stop, counts_waiting):
        sites = np.flatnonzero(search._demands.order_at >= 0).tolist()
        random.Random(seed).shuffle(sites)
        return [sites[index::3] for index in range(3)]

    monkeypatch.setattr(planning.Search, "run", careless)
    plan = sample.fleet(orders, vans, 0.1)
    check_plan(plan, orders, vans)
    assert plan.visits


def test_a_plan_that_fails_the_last_check_is_withheld(sample, monkeypatch):
    def too_early(dispatcher, vehicle, driven):
        return driven._replace(times=driven.times._replace(depart_s=0))

    monkeypatch.setattr(Dispatcher, "leave_later", too_early)
    with pytest.raises(RuntimeError, match="breaks a rule: shift"):
        sample.fleet([{"address": SHOP}], [VAN], 0.1)


def test_a_van_reloads_as_often_as_it_must_and_may(sample):
    orders = [{"id": index, "address": (SHOP, CAFE)[index % 2], "size": 5} for index in range(8)]
    plan = sample.fleet(orders, [VAN | {"capacity": 10, "reloads": 2}], 0.1)
    assert "".join(visit.kind[0] for visit in plan.visits) == "ddrddrdd"
    assert all("no capacity and no reloads left" in reason for reason in plan.unassigned.values())


def test_a_higher_priority_outweighs_any_number_of_lower_ones(sample):
    orders = [{"id": level, "address": CAFE, "size": 1, "priority": level} for level in range(20)]
    orders.append({"id": "big", "address": SHOP, "size": 19, "priority": 20})
    plan = sample.fleet(orders, [VAN | {"capacity": 20}], 0.1)
    assert {visit.order for visit in plan.visits} == {"big", 19}


def test_max_stops_shares_out_the_work(sample):
    vans = [VAN | {"id": name, "max_stops": 2} for name in "ab"]
    plan = sample.fleet([{"address": SHOP}] * 5, vans, 0.1)
    assert [visit.vehicle for visit in plan.visits] == ["a", "a", "b", "b"]
    assert "max_stops" in "".join(plan.unassigned.values())


def test_a_van_leaves_later_rather_than_wait(sample):
    orders = [{"address": CAFE}, {"address": SHOP, "window": "12:00-13:00"}]
    (totals,) = sample.fleet(orders, [VAN], 0.1).as_dict()["vehicles"]
    assert totals["depart_s"] > 11.5 * 3600
    assert totals["waiting_s"] < 90


def test_a_second_van_spares_the_first_a_long_wait(sample):
    orders = [{"address": SHOP, "window": window} for window in ("08:00-08:40", "15:00-16:00")]
    plan = sample.fleet(orders, [VAN, VAN | {"id": "other"}], 0.1)
    assert len(plan.routes) == 2


@pytest.mark.parametrize(
    ("order", "van", "words"),
    [
        ({"skills": "cold"}, {"skills": "lift"}, "No vehicle has the skills that it needs: cold"),
        ({"skills": "fridge"}, {"skills": "no fridge"}, "fridge"),
        ({"Chilled": "yes"}, {"chilled": "no"}, "needs: Chilled"),
        ({"vehicle": "bus"}, {}, "'bus', is not among"),
        ({"vehicle": "VAN", "size": 2}, {"capacity": 1}, "fixed to the vehicle VAN"),
        ({"kg": 1, "m3": 9}, {"kg": 5, "m3": 8}, "volume of 9 m3 fits no vehicle"),
        ({"from": "Nowhere Lane 9"}, {}, "Its pickup: "),
        ({"from": CAFE, "pickup_window": "6-7"}, {}, "pickup window, 06:00–07:00, is outside"),
        ({"window": "12:10-12:20"}, {"break_min": 45, "break_window": "12:00-12:00"}, "its break"),
        ({"priority": "soon"}, {}, "'soon' is not a number"),
    ],
)
def test_an_order_that_is_left_out_names_the_rule(sample, order, van, words):
    plan = sample.fleet([{"id": 1, "address": SHOP} | order], [VAN | van], 0.1)
    assert words in plan.unassigned[1]


def test_one_odd_cell_does_not_switch_a_column_of_yes_and_no_off(sample):
    answers = {"a": "yes", "b": "✓", "c": "no", "d": "ask Jo", "e": "#N/A"}
    orders = [{"id": name, "address": SHOP, "chilled": answer} for name, answer in answers.items()]
    plan = sample.fleet(orders, [VAN | {"chilled": "no"}], seconds=0.2)
    assert [visit.order for visit in plan.visits] == ["c"]
    assert "neither yes nor no" in plan.unassigned["d"] and "#N/A" in plan.unassigned["e"]
    with pytest.raises(InputError, match=r"vehicle van.*neither yes nor no"):
        sample.fleet(orders, [VAN | {"chilled": "broken"}], seconds=0.2)


def test_a_time_of_day_is_not_taken_for_the_length_of_a_break(sample):
    with pytest.raises(InputError, match="looks like a time of day"):
        sample.fleet([{"address": SHOP}], [VAN | {"lunch": datetime.time(12, 30)}], seconds=0.2)


def test_beside_a_fixed_vehicle_the_plans_own_is_served_by(sample):
    orders = [{"address": SHOP, "vehicle": "van"}, {"address": CAFE, "vehicle": ""}]
    frame = sample.fleet(orders, [VAN], seconds=0.2).to_frame()
    assert frame["served_by"].tolist() == ["van", "van"]
    assert (frame["vehicle"] == "van").sum() == 1


def test_a_plans_files_carry_the_credits_among_its_notes(sample, tmp_path):
    plan = sample.fleet([{"address": SHOP}], [VAN], seconds=0.2)
    plan.notes.append(Note("credit", "Heights by a survey"))
    plan.save(tmp_path / "plan.geojson")
    assert "Heights by a survey" in (tmp_path / "plan.geojson").read_text(encoding="utf-8")


def test_orders_that_the_search_missed_are_inserted_or_not_blamed_on_a_rule(sample, monkeypatch):
    orders = [{"id": index, "address": address} for index, address in enumerate([SHOP, CAFE] * 3)]
    monkeypatch.setattr(planning.Search, "run", lambda *_, **__: [[]])
    with monkeypatch.context() as patch:
        patch.setattr(Dispatcher, "insert_left_over", lambda *_: None)
        assert not sample.fleet(orders, [VAN], seconds=50).unassigned
    monkeypatch.setattr(planning, "_timer", lambda *_: lambda: True)
    reasons = sample.fleet(orders, [VAN]).unassigned
    assert len(reasons) == 6 and all("ran out of time" in reason for reason in reasons.values())
