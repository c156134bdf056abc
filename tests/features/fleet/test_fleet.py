"""Plans are checked against their own routes and the tables as given, with no help from the search."""

import datetime
import json
import math
import pickle
import random
import signal
from xml.etree import ElementTree

import geopandas
import openpyxl
import pytest

from browser import PHONE, opened
from command import run
from drawing import Drawing
from router import Input, InputError, OutsideMapError, Router
from router.features.fleet.problem import Day
from router.features.fleet.search import Search
from router.features.fleet.tables import read_vehicles
from router.traffic.calendar import Calendar

DEPOT, SHOP, CAFE = "Bulevardi 14", "Unioninkatu 45", "Annankatu 1"
VAN = {"id": "van", "start": DEPOT, "earliest": "08:00"}
HOSTILE = "=<img src=x onerror=alert(1)>{{7*7}}"


def clock(seconds):
    return f"{seconds // 3600}:{seconds // 60 % 60:02}"


def seconds_of(text):
    hours, minutes = map(int, text.split(":"))
    return 3600 * hours + 60 * minutes


def tight_day(seed):
    """Return more orders than fit, so that the search goes to the edge of every limit."""
    rng, orders = random.Random(seed), []
    for index in range(24):
        opens = 8 * 3600 + 60 * rng.randrange(35)
        place = {"lat": rng.uniform(60.165, 60.173), "lon": rng.uniform(24.937, 24.951)}
        window = {"earliest": clock(opens), "latest": clock(opens + 420)}
        orders.append({"id": index, "size": rng.choice([0.1, 0.2, 1.5]), "service_min": 1} | place | window)
    vans = [
        VAN | {"id": "back", "capacity": 4.3, "latest": "8:45"},
        VAN | {"id": "open", "start": SHOP, "end": "open", "capacity": 6, "latest": "8:40"},
        VAN | {"id": "on", "end": CAFE, "capacity": 2, "earliest": "8:10", "latest": "9:00"},
    ]
    return orders, vans


def check(plan, orders, vans):
    by_id = {order["id"]: order for order in orders}
    assert sorted([*(visit.order for visit in plan.visits), *plan.unassigned]) == sorted(by_id)
    for van in (van for van in vans if van["id"] in plan.routes):
        visits, legs = [v for v in plan.visits if v.vehicle == van["id"]], plan.routes[van["id"]].legs
        assert len(legs) == len(visits) + (van.get("end") != "open")
        assert sum(by_id[visit.order]["size"] for visit in visits) <= van["capacity"] + 1e-9
        (now,) = (each["depart_s"] for each in plan.as_dict()["vehicles"] if each["vehicle"] == van["id"])
        assert now >= seconds_of(van["earliest"])
        for visit, leg in zip(visits, legs, strict=False):
            order = by_id[visit.order]
            assert (leg.stops[1].lat, leg.stops[1].lon) == (order["lat"], order["lon"])
            if leg.depart:
                midnight = leg.depart.replace(hour=0, minute=0, second=0, microsecond=0)
                assert (leg.depart - midnight).total_seconds() == pytest.approx(now, abs=0.01)
            start = max(now + leg.duration_s, seconds_of(order["earliest"]))
            assert visit[2:5] == pytest.approx((now + leg.duration_s, start, start + 60), abs=0.01)
            assert visit.start_s <= seconds_of(order["latest"])
            now = start + 60
        assert now + sum(leg.duration_s for leg in legs[len(visits) :]) <= seconds_of(van["latest"]) + 0.01


@pytest.mark.parametrize(("seed", "side", "when"), [(1, "any", None), (2, "kerb", None), (3, "any", "08:30")])
def test_every_limit_holds_on_the_drawn_routes(sample, seed, side, when):
    orders, vans = tight_day(seed)
    plan = (sample.at(when) if when else sample).fleet(orders, vans, 0.2, side=side)
    check(plan, orders, vans)
    assert len(plan.visits) >= 10
    assert plan.unassigned


def test_each_leg_has_the_traffic_of_its_hour_unless_the_router_is_frozen(sample):
    orders, van = [{"id": 1, "address": SHOP, "service_min": 14.5 * 60}], VAN | {"earliest": "03:00"}
    route = sample.fleet(orders, [van], 0.1).routes["van"]
    out, back = route.legs
    assert out.duration_s == pytest.approx(sample.route(DEPOT, SHOP, depart="03:00").duration_s, rel=0.2)
    assert back.duration_s > 1.3 * sample.route(SHOP, DEPOT).duration_s
    assert route.arrive == back.arrive
    night = sample.at("03:00")
    assert night.fleet(orders, [van], 0.1).duration_s == night.route(DEPOT, SHOP, DEPOT).duration_s


def test_a_stop_on_a_street_that_closes_is_served_on_foot(tmp_path):
    zone = "motor_vehicle:conditional=no @ (11:00-18:00)"
    town = Drawing("a b c\n\n  1\n  d", {"abc": "", "bd": zone})
    orders = [
        {"id": name, "place": town.points["1"], "earliest": earliest, "latest": latest}
        for name, earliest, latest in [("early", "8:00", "9:00"), ("late", "13:00", "14:00")]
    ]
    plan = town.open(tmp_path).fleet(orders, [VAN | {"start": town.points["a"]}], 0.1)
    assert [visit.order for visit in plan.visits] == ["early", "late"]
    route = plan.routes["van"]
    assert [round(stop.snap_m) for stop in route.stops[1:3]] == [0, 0]
    assert ["on_foot" in [note.kind for note in leg.notes] for leg in route.legs] == [False, False, True]


def test_a_lorry_and_a_van_each_keep_to_their_own_streets(tmp_path):
    town = Drawing("a b c\n\nd   e", {"ab": "maxheight=2.5", "bc": "", "ad": "", "de": "", "ec": ""})
    orders = [{"id": size, "place": town.points["c"], "size": size} for size in (1, 9)]
    fleet = [
        {"id": kind, "start": town.points["a"], "capacity": capacity, "profile": kind, "end": "open"}
        for kind, capacity in (("Van", 1), ("lorry", 9))
    ]
    city = town.open(tmp_path)
    plan = city.fleet(orders, fleet, 0.1, [town.open(tmp_path, profile="lorry")])
    assert {name: town.spell(route) for name, route in plan.routes.items()} == {"Van": "abc", "lorry": "adec"}
    with pytest.raises(InputError, match=r"row 2 \(vehicle lorry\): there is no map for the profile 'lorry'"):
        city.fleet(orders, fleet)


def test_each_order_that_fails_has_its_reason_and_holds_up_no_other(sample):
    faults = {
        "no address": {"address": "Nowhere Lane 9"},
        "No address or coordinates": {"address": None},
        "outside": {"address": "61, 25"},
        "fits no vehicle": {"size": 11},
        "not a number": {"size": -1},
        "thousands": {"size": "1,200"},
        "Cannot read 'soon'": {"latest": "soon"},
        "closes before it opens": {"earliest": "10:00", "latest": "9:00"},
        "outside the shift": {"earliest": "19:00"},
        "the soonest would be there": {"latest": "8:01"},
        "finish within its shift": {"service_min": 600},
    }
    orders = [{"id": name, "address": SHOP} | fault for name, fault in faults.items()]
    orders += [{"id": "twin", "address": CAFE, "size": 6}] * 2
    plan = sample.fleet(orders, [VAN | {"capacity": 10, "latest": "16:00"}], 0.1)
    (visit,) = plan.visits
    (other,) = {"twin", "twin (row 13)"} - {visit.order}
    assert "too full" in plan.unassigned.pop(other)
    assert [name for name, reason in plan.unassigned.items() if name in reason] == list(faults)


def test_an_order_on_an_island_is_listed(tmp_path):
    town = Drawing("a b c\n\n\n\n\nd e", {"abc": "", "de": ""})
    orders = [{"id": mark, "place": town.points[mark]} for mark in "ce"]
    plan = town.open(tmp_path).fleet(orders, [VAN | {"start": town.points["a"]}], 0.1)
    assert [visit.order for visit in plan.visits] == ["c"]
    assert "No route" in plan.unassigned["e"]


def test_a_night_shift_passes_midnight(sample):
    orders = [
        {"id": 1, "address": SHOP, "window": "01:00-02:00"},
        {"id": 2, "address": CAFE, "window": "23-0:30"},
    ]
    plan = sample.fleet(orders, [VAN | {"earliest": "22:00", "latest": "06:00"}], 0.1)
    assert [visit.order for visit in plan.visits] == [2, 1]
    assert 23 <= plan.visits[0].start_s / 3600 <= 24.5
    assert 25 <= plan.visits[1].start_s / 3600 <= 26


@pytest.mark.parametrize(
    "cell",
    ["14:30", "14.30", " 2:30 PM", "14h30", 1430, "14:30:00", 14.5 / 24, "Mon 14:30", "2027-01-11 14:30",
     datetime.time(14, 30), datetime.timedelta(hours=14.5), datetime.datetime(1899, 12, 30, 14, 30)],
)  # fmt: skip
def test_times_as_people_write_them(sample, cell):
    (van,) = read_vehicles([VAN | {"earliest": cell}]).vehicles
    day = Day(Calendar(sample._engine.network), [van.shift], [])
    assert day.seconds(van.shift) == (14.5 * 3600, math.inf)


def test_a_spreadsheets_fraction_of_a_day_is_a_time(sample):
    orders = [{"address": CAFE, "latest": 0.36}, {"address": SHOP, "earliest": 0.45}]
    plan = sample.fleet(orders, [VAN | {"earliest": 0.35}], 0.1)
    assert plan.as_dict()["vehicles"][0]["depart_s"] in range(seconds_of("8:24"), seconds_of("8:30"))
    assert plan.visits[1].start_s == seconds_of("10:48")


def test_a_plan_can_be_pickled(sample):
    plan = sample.fleet([{"address": SHOP, "team": "x"}, {"address": "Nowhere Lane 9"}], [VAN], 0.1)
    copy = pickle.loads(pickle.dumps(plan))
    assert copy.as_dict() == plan.as_dict()
    assert copy.to_frame().equals(plan.to_frame())
    assert copy.routes["van"].arrive == plan.routes["van"].arrive


def test_a_failed_save_leaves_the_earlier_plan_whole(sample, tmp_path, monkeypatch):
    sample.fleet([{"id": "Monday", "address": SHOP}], [VAN], 0.1).save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("router.features.fleet.result.gpx_of", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sample.fleet([{"id": "Tuesday", "address": CAFE}], [VAN], 0.1).save(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_command_writes_the_one_file_that_save_writes(sample, tmp_path):
    orders, vans = tmp_path / "orders.csv", tmp_path / "vans.csv"
    orders.write_text(f"id,Wo\n007,{SHOP}\n008,Nowhere Lane 9\n")
    vans.write_text(f"id,start,earliest\na,{DEPOT},2027-01-11 08:00\n")
    options = "--sample", "--seconds", 0.1, "--address", "Wo"
    assert run("fleet", orders, vans, *options, "-o", tmp_path / "command.csv").status == 0
    plan = sample.fleet(Input(orders, address="Wo"), vans, 0.1)
    plan.save(tmp_path / "call.csv")
    assert (tmp_path / "command.csv").read_text() == (tmp_path / "call.csv").read_text()
    assert plan.to_frame()["id"].tolist() == ["007", "008"]

    plan.save(tmp_path / "plan.geojson")
    features = json.loads((tmp_path / "plan.geojson").read_text())["features"]
    assert [each["geometry"] and each["geometry"]["type"] for each in features] == [
        "LineString",
        "Point",
        None,
    ]
    plan.save(tmp_path / "plan.gpx")
    assert ElementTree.parse(tmp_path / "plan.gpx").findtext("{*}trk/{*}name") == "Vehicle a"


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"orders": []}, InputError, "no orders"),
        ({"vehicles": []}, InputError, "no vehicles"),
        ({"orders": [{"address": SHOP}] * 3001}, InputError, "up to 3,000 orders"),
        ({"vehicles": [VAN] * 501}, InputError, "up to 500 vehicles"),
        ({"vehicles": [{"id": 1}]}, InputError, "needs start"),
        ({"vehicles": [VAN | {"capacity": "big"}]}, InputError, r"row 1 \(vehicle van\): The capacity 'big'"),
        ({"vehicles": [VAN | {"latest": "late"}]}, InputError, "row 1.*Cannot read 'late'"),
        ({"vehicles": [VAN | {"end": (61, 25)}]}, OutsideMapError, "row 1"),
        ({"vehicles": [VAN | {"pallets": 1}]}, InputError, "have 'size', but.*only 'pallets'"),
        ({"seconds": 0}, InputError, "seconds"),
        ({"others": ["lorry"]}, InputError, "list of routers"),
    ],
)
def test_bad_input_is_named(sample, change, error, words):
    with pytest.raises(error, match=words):
        sample.fleet(**{"orders": [{"address": SHOP, "size": "2 kg"}], "vehicles": [VAN]} | change)


def test_ctrl_c_returns_a_plan_that_holds(sample, monkeypatch):
    run_search = Search.run

    def interrupted(search, should_stop, counts_waiting):
        signal.raise_signal(signal.SIGINT)
        assert should_stop()
        return run_search(search, should_stop, counts_waiting)

    monkeypatch.setattr(Search, "run", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    plan = sample.fleet(*tight_day(4), seconds=1000)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    check(plan, *tight_day(4))
    assert plan.visits
    assert "interrupted" in plan.notes[0]


def test_a_plan_with_nothing_served_still_saves(sample, tmp_path):
    plan = sample.fleet([{"address": "Nowhere Lane 9"}], [VAN], 0.1)
    plan.save(tmp_path / "day")
    assert sorted(path.name for path in (tmp_path / "day").iterdir()) == ["overview.html", "plan.xlsx"]
    assert plan.to_gdf()["order"].tolist() == ["row 1"]


def test_a_later_plan_leaves_no_page_for_an_idle_driver(tmp_path):
    city, orders = Router.sample(), [{"address": SHOP}]
    (tmp_path / "driver-own.gpx").write_text("mine")
    for name in ("first", "SECOND", "second"):
        city.fleet(orders, [VAN | {"id": name}], 0.1).save(tmp_path)
    assert {path.name for path in tmp_path.glob("driver*")} == {
        "driver-own.gpx",
        "driver-second.gpx",
        "driver-second.html",
    }


@pytest.fixture(scope="module")
def untidy_plan(tmp_path_factory):
    """The folder that the command makes of untidy sheets."""
    tmp_path = tmp_path_factory.mktemp("untidy")
    orders, vans, folder = tmp_path / "plan.xlsx", tmp_path / "vans.csv", tmp_path / "out"
    book = openpyxl.Workbook()
    for row in [
        ["Monday"],
        ["Order No", "Address", "Weight (kg)", "From", "To", "Service time", "Note", "phone_no"],
        [7, SHOP, "2,5", datetime.time(9), "10.30", "5 min", f" {HOSTILE}", "+44 (0)1633 496001"],
        [8, "Nowhere Lane 9", 1],
    ]:
        book.active.append(row)
    book.save(orders)
    vans.write_text(f"Vehicle;Depot;Start;End;Type\n../a;{DEPOT};8:00;16:00;Van\n", encoding="utf-8-sig")
    assert "would overwrite" in run("fleet", orders, vans, "--sample", "-o", tmp_path).err
    status, out, _ = run("fleet", orders, vans, "--sample", "-o", folder, "--seconds", 0.1)
    assert (status, "1 of 2 orders" in out, "Not served: 8" in out) == (0, True, True)
    return folder


@pytest.mark.slow
def test_the_command_turns_untidy_sheets_into_a_folder(untidy_plan):
    sheets = openpyxl.load_workbook(untidy_plan / "plan.xlsx")
    visit = dict(zip(*sheets["Visits"].values, strict=True))
    assert (visit["order"], f"{visit['start']:%H:%M}", f"{visit['leave']:%H:%M}") == (7, "09:00", "09:05")
    assert visit["Note"].strip() == HOSTILE
    assert "no address" in sheets["Unassigned"]["C2"].value
    names = ElementTree.parse(untidy_plan / "driver-a.gpx").findall("{*}wpt/{*}name")
    assert names[1].text.startswith("1. Order 7: Unioninkatu 45")


def test_the_pages_show_the_times_and_the_users_own_text(untidy_plan, browser):
    visit = dict(zip(*openpyxl.load_workbook(untidy_plan / "plan.xlsx")["Visits"].values, strict=True))
    with opened(browser, untidy_plan / "driver-a.html") as page:
        page.emulate_media(media="print")
        stop = page.locator(".sr-sheet .sr-visits li").nth(1).inner_text()
        assert all(text in stop for text in (f"{visit['arrive']:%H:%M}", "Window 09:00–10:30", HOSTILE))
    with opened(browser, untidy_plan / "driver-a.html", PHONE) as page:
        stop = page.locator(".sr-visits li").nth(1)
        assert stop.locator(".sr-name").inner_text() == "Order 7"
        assert "Phone no: " in stop.inner_text()
        assert stop.locator(".sr-phone").get_attribute("href") == "tel:+441633496001"
        assert "destination=60.17" in stop.locator(".sr-navigate").get_attribute("href")
        assert page.locator(".sr-panel").bounding_box()["height"] > 0.45 * PHONE[1]
    with opened(browser, untidy_plan / "overview.html") as page:
        assert "no address" in page.locator(".sr-failure").inner_text()
        assert not page.locator(".sr-found-stop").is_visible()
        page.locator(".sr-search-box").fill("order 7")
        assert "../a, stop 1" in page.locator(".sr-found-stop:visible").inner_text()
        page.locator(".sr-search-box").fill("")
        page.locator(".sr-choice:visible").click()
        assert page.locator(".sr-visits li:visible").count() == 3
        page.emulate_media(media="print")
        page.locator(".sr-sheet").wait_for()
        assert page.locator(".sr-sheet .sr-printed-stops li:visible").count() == 3


def test_the_pages_of_a_folder_share_one_backdrop(sample, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr("router.features.fleet.pages.backdrop", lambda *_: made.append(1) or {})
    vans = [VAN | {"id": name, "max_stops": 1} for name in "ab"]
    sample.fleet([{"address": SHOP}, {"address": CAFE}], vans, 0.1).save(tmp_path)
    assert (len(list(tmp_path.glob("*.html"))), len(made)) == (3, 1)


def test_a_window_that_names_its_day_is_not_moved_to_the_night_after(sample):
    orders = [{"id": 1, "address": SHOP, "earliest": "2027-01-11 01:00", "latest": "2027-01-11 02:00"}]
    plan = sample.fleet(orders, [VAN | {"earliest": "2027-01-11 22:00", "latest": "06:00"}], 0.1)
    assert "outside the shift" in plan.unassigned[1]


def test_other_profiles_are_frozen_with_the_first(tmp_path):
    town = Drawing("a b c", {"abc": ""})
    orders, lorry = [{"place": town.points["c"]}], {"id": 1, "start": town.points["a"], "profile": "lorry"}
    city = town.open(tmp_path).at("2027-01-11 08:30")
    plan = city.fleet(orders, [lorry], 0.1, [town.open(tmp_path, profile="lorry")])
    assert plan.routes[1].profile == "lorry"
    assert "2027-01-11 08:30" in plan.routes[1].notes[0]


def test_a_column_of_numbers_and_texts_goes_into_a_gis_file(sample, tmp_path):
    orders = [{"id": 1, "address": SHOP, "size": 2}, {"id": "B", "address": CAFE, "size": "3 kg"}]
    sample.fleet(orders, [VAN], 0.1).save(tmp_path / "plan.parquet")
    frame = geopandas.read_parquet(tmp_path / "plan.parquet")
    assert dict(zip(frame["order"], frame["size"], strict=True)) == {"1": "2", "B": "3 kg"}


@pytest.mark.parametrize("column", ["size", "latest", "service_min"])
def test_a_failed_formula_is_not_taken_for_no_limit(column):
    city, orders = (
        Router.sample(),
        [{"id": "a", "address": SHOP, column: "#N/A"}, {"id": "b", "address": CAFE}],
    )
    plan = city.fleet(orders, [VAN], seconds=0.1)
    assert "#N/A" in plan.unassigned["a"] and [visit.order for visit in plan.visits] == ["b"]
    with pytest.raises(InputError, match=r"vehicle van.*#REF!"):
        city.fleet([{"address": SHOP, "size": 1}], [VAN | {"capacity": "#REF!"}])


def test_a_further_profile_beside_a_prepared_map_is_named_with_other(tmp_path):
    orders, vans, car, lorry = (tmp_path / name for name in ("o.csv", "v.csv", "car.router", "lorry.router"))
    orders.write_text(f"address\n{SHOP}\n")
    vans.write_text(f"start,profile\n{DEPOT},lorry\n")
    Router.sample().save(car)
    Router.sample("lorry").save(lorry)
    command = "fleet", orders, vans, "--network", car, "--seconds", 0.1
    assert "--other" in run(*command).err
    assert "1 of 1 orders" in run(*command, "--other", lorry).out
