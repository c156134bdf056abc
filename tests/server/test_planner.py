"""The planner page, served on loopback and driven in Chromium."""

import re
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from browser import PHONE, painted_share
from drawing import Drawing
from router import AmbiguousAddressError, Router
from router.core.units import format_distance, format_duration
from router.output.lines import WORLD_PX, pixels
from router.output.page import LEAFLET
from router.server.planner import atlas, trips
from serving import fetch, get, serving

START, END, OTHER = "Bulevardi 14", "Unioninkatu 45", "Fabianinkatu 12"
HOSTILE = "Evil </script><img src=x onerror=alert(1)> `${a}` &amp \"'<!--"
WORLD = f"0,0,{WORLD_PX},{WORLD_PX}"
WINDOW = (900, 560)  # small, since Chromium paints it without a GPU
SMALL_PHONE = (320, 568)
LADDER = """
a1--b----c--2d
    |    |
    e----f

g3--h
"""


@pytest.fixture(scope="module")
def cities():
    return {profile: Router.sample(profile) for profile in ("car", "foot")}


@pytest.fixture(scope="module")
def url(cities):
    with serving(*cities.values()) as base:
        yield base


@pytest.fixture
def planner(browser, url):
    @contextmanager
    def visit(start="", end="", base=url, size=WINDOW, tiles=False, touch=False, **trip):
        """Yield the page once it is drawn. Fail on a script's error, or a request to any other server."""
        problems = []

        def stop(route):
            problems.append(f"requested {route.request.url}")
            route.abort()

        def note(message):
            # Chromium logs each refusal, and the page's own scripts never log.
            if message.type == "error" and not re.search("status of 400|ERR_FAILED", message.text):
                problems.append(message.text)

        with browser.new_context(viewport={"width": size[0], "height": size[1]}, has_touch=touch) as context:
            context.route(re.compile(f"^(?!{re.escape(base)}/)"), stop)
            if tiles:
                context.route("**/tiles/**", lambda route: route.fulfill(path=LEAFLET / "images/layers.png"))
            page = context.new_page()
            page.set_default_timeout(10_000)
            page.on("console", note)
            page.on("pageerror", lambda error: problems.append(str(error)))
            stated = {name: value for name, value in {"from": start, "to": end, **trip}.items() if value}
            page.goto(f"{base}/#{urlencode(stated)}")
            page.wait_for_selector("[data-streets=shown] .sr-results[aria-busy=false]")
            yield page
            assert not problems, problems

    return visit


def trip_in(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def expect_route(page, route):
    expect(page.locator(".sr-totals p")).to_contain_text(format_distance(route.distance_m))
    expect(page.locator(".sr-instruction")).to_have_text([step.instruction for step in route.steps])


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_scenario_is_named(planner, cities):
    changed = cities["car"].scenario("toll", "Fabianinkatu")
    with serving(changed, cities["foot"]) as base, planner(START, END, base) as page:
        expect(page.get_by_text("Scenario: avoiding toll")).to_be_visible()
        expect(page.locator(".sr-closure").first).to_be_attached()
        page.get_by_role("radio", name="Foot").check()
        expect(page.get_by_text("Scenario")).to_be_hidden()
        expect(page.locator(".sr-closure")).to_have_count(0)


def test_the_way_from_a_far_door_is_told(planner, tmp_path):
    drawing = Drawing(
        "d\n\n\n    1\n\na     b     c\n\n\n      2\n\n\n            e",
        {"abc": "name=High Street", "da": "", "ce": ""},
    )
    city = drawing.open(tmp_path)
    start, end = ("{:.6f},{:.6f}".format(*drawing.points[mark]) for mark in "12")
    with serving(city) as base, planner(start, end, base) as page:
        expect_route(page, city.route(start, end))
        expect(page.locator(".sr-instruction").first).to_have_text("Walk 200 m to High Street")
        expect(page.locator(".sr-stop-note")).to_contain_text(["200 m from", "300 m from"])


def test_a_trip_is_planned_by_keyboard_alone(planner, cities):
    with planner() as page:
        assert painted_share(page, ".sr-streets") > 0.02
        start, options = (
            page.get_by_role("combobox", name="Start"),
            page.get_by_role("listbox").get_by_role("option"),
        )
        expect(start).to_be_focused()
        page.keyboard.type("bulev 14")
        expect(options.first).to_have_text(START)
        page.keyboard.press("Escape")
        expect(start).to_have_attribute("aria-expanded", "false")
        page.keyboard.press("ArrowDown")
        expect(start).to_have_attribute("aria-expanded", "true")
        page.keyboard.press("ArrowDown")
        expect(start).to_have_attribute("aria-activedescendant", options.first.get_attribute("id"))
        page.keyboard.press("Enter")
        expect(start).to_have_value(START)
        page.keyboard.type(END)
        page.keyboard.press("Enter")
        expect_route(page, cities["car"].route(START, END))
        expect(page.get_by_role("status")).to_contain_text("by car")

        for key in ("Tab", "Tab", "ArrowRight"):  # past the swap button, to the profiles
            page.keyboard.press(key)
        expect_route(page, cities["foot"].route(START, END))
        assert trip_in(page) == {"from": START, "to": END, "profile": "foot"}

        page.locator(".sr-pin").last.press("ArrowLeft")
        expect(page.locator("#to")).to_have_value(re.compile(r"60\.\d+, 24\.\d+"))
        expect_route(page, cities["foot"].route(START, trip_in(page)["to"]))


def test_clicks_and_drags_place_the_stops_and_history_undoes_them(planner, cities):
    with planner() as page:
        pins = page.locator(".sr-pin")
        for index, at in enumerate([(620, 400), (680, 220)]):
            page.mouse.click(*at)
            pins.nth(index).wait_for()
        clicked = trip_in(page)
        expect_route(page, cities["car"].route(*clicked.values()))
        assert middle_of(pins.last) == pytest.approx((680, 220), abs=2)

        page.mouse.down()
        page.mouse.move(610, 280, steps=3)
        page.mouse.up()
        expect(page.locator("#to")).not_to_have_value(clicked["to"])
        dragged = trip_in(page)
        assert dragged["from"] == clicked["from"]
        expect_route(page, cities["car"].route(*dragged.values()))

        for move, trip in ((page.go_back, clicked), (page.go_forward, dragged), (page.reload, dragged)):
            move()
            expect(page.locator("#to")).to_have_value(trip["to"])
            expect_route(page, cities["car"].route(*trip.values()))


def test_an_alternative_has_its_own_directions_and_link(planner, cities):
    routes = cities["foot"].alternatives(START, END)
    with planner(START, END, profile="foot") as page:
        rows = page.locator(".sr-routes button")
        expect(rows).to_have_count(len(routes))
        expect(page.locator(".sr-alternative")).to_have_count(len(routes) - 1)
        page.locator(".sr-step").nth(1).click()
        expect(page.locator(".sr-step-mark")).to_have_count(1)
        rows.nth(1).click()
        expect_route(page, routes[1])
        expect(page.locator(".sr-step-mark")).to_have_count(0)
        page.go_back()
        expect_route(page, routes[0])
        page.go_forward()
        page.reload()
        expect_route(page, routes[1])
        page.get_by_role("button", name="Swap").click()
        expect_route(page, cities["foot"].route(END, START))


def test_reach_and_what_the_search_explored(planner, cities):
    city = cities["car"]
    with planner(START, END, view="reach", minutes="3") as page:
        expect(page.locator(".sr-band")).to_have_count(3)
        page.get_by_label("To here").check()
        expect(page.locator("h1")).to_have_text("Time to get here")
        areas = city.isochrones(START, (1, 2, 3), toward=True)
        expect(page.locator(".sr-areas span")).to_have_text([area.size for area in areas])

        page.get_by_label("Explored").check()
        expect(page.get_by_role("status")).to_contain_text("Dijkstra settled")
        expect(page.locator(".sr-band")).to_have_count(0)
        assert painted_share(page, ".sr-search") > 0.01
        view = page.locator(".sr-pin").last.bounding_box()
        page.get_by_label("Contraction hierarchy").check()
        settled = city.route(START, END, algorithm="ch").settled
        expect(page.get_by_role("status")).to_have_text(
            f"Contraction hierarchy settled {settled} pieces of street."
        )
        expect(page.get_by_label("Contraction hierarchy")).to_be_focused()
        expect(page.locator(".sr-key li")).to_have_count(2)
        expect(page.locator(".sr-meaning")).to_contain_text("Settled:")
        page.locator(".sr-whole").click()
        assert page.locator(".sr-pin").last.bounding_box() == view


def test_errors_are_in_words_with_a_way_out(planner, cities):
    city = cities["car"]
    with pytest.raises(AmbiguousAddressError) as ambiguous:
        city.geocode("R-kioski")
    chosen = ambiguous.value.candidates[-1].label
    with planner("Bulevardi 14 xyzzy qwv", "R-kioski", profile="no such", view="no such") as page:
        expect(page.get_by_role("alert")).to_contain_text(["Did you mean", "Choose one"])
        expect(page.locator("[aria-invalid=true]")).to_have_count(2)
        page.get_by_role("button", name=START, exact=True).click()
        expect(page.locator("[aria-invalid=true]")).to_have_count(1)
        expect(page.get_by_role("button", name=chosen, exact=True)).to_be_visible()
        page.locator(".sr-candidate").last.click()
        expect_route(page, city.route(START, chosen))

        page.fill("#to", "Unioninkatu 999")
        page.press("#to", "Tab")
        assert city.geocode("Unioninkatu 999").note
        expect(page.locator("#to-note")).to_have_text(city.geocode("Unioninkatu 999").note)

        page.fill("#to", "10.5, 20.5")
        page.press("#to", "Enter")
        expect(page.get_by_role("alert")).to_contain_text(
            re.compile("Destination lies .* km outside the map")
        )
        expect(page.locator(".sr-route")).to_have_count(0)

        page.route("**/planner/stop?*", lambda route: route.abort())
        page.fill("#to", END)
        page.press("#to", "Enter")
        expect(page.get_by_role("alert")).to_have_text("The server does not answer.")
        page.unroute("**/planner/stop?*")
        page.get_by_role("button", name="Try again").click()
        expect_route(page, city.route(START, END))


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def test_a_failed_stop_is_named_and_the_next_click_mends_it(planner, cities):
    with planner("24.945, 60.17") as page:
        expect(page.get_by_role("alert")).to_have_text(re.compile(r"^Start lies [\d,.]+ km outside the map"))
        assert painted_share(page, ".sr-streets") > 0.02
        # Leaving the box must not redraw the button under a slow click.
        page.fill("#to", END)
        page.press("#to", "Escape")
        page.get_by_role("button", name="60.17, 24.945").click(delay=150)
        expect_route(page, cities["car"].route((60.17, 24.945), END))
        page.fill("#from", "Bulevardi 999")
        page.press("#from", "Escape")
        page.get_by_role("radio", name="Foot").click(delay=150)
        expect_route(page, cities["foot"].route("Bulevardi 999", END))

        page.fill("#from", "xyzzy qwv")
        is_on_a_route = "x => document.elementFromPoint(x, 300).matches('.leaflet-interactive')"
        page.mouse.click(next(x for x in range(640, 800, 20) if not page.evaluate(is_on_a_route, x)), 300)
        expect(page.locator("#from")).to_have_value(re.compile(r"60\.\d+, 24\.\d+"))
        expect_route(page, cities["foot"].route(trip_in(page)["from"], END))


def test_only_a_single_click_on_the_map_itself_moves_a_stop(planner):
    with planner(START, END) as page:
        drag(page, middle_of(page.locator("#from")), (500, 100))
        drag(page, middle_of(page.locator(".sr-pin").first), middle_of(page.locator(".sr-totals")))
        page.wait_for_selector(".sr-results[aria-busy=false]")
        page.locator(".leaflet-control-scale").click()
        page.mouse.move(820, 150)
        for count, pause_ms in ((1, 300), (2, 600)):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            page.wait_for_timeout(pause_ms)
        assert trip_in(page) == {"from": START, "to": END}


def test_stops_on_the_way_avoiding_and_saving(planner, cities):
    with planner(START, END) as page:
        page.get_by_role("button", name="Add a stop").click()
        expect(page.get_by_role("combobox", name="Stop B")).to_be_focused()
        page.keyboard.insert_text(OTHER)
        page.keyboard.press("Enter")
        route = cities["car"].route(START, OTHER, END)
        expect_route(page, route)
        expect(page.locator(".sr-pin")).to_have_count(3)
        for name, ending in (("GPX", "</gpx>"), ("HTML", "</html>")):
            with page.expect_download() as saved:
                page.get_by_role("button", name=f"Save as {name}").click()
            text = saved.value.path().read_text("utf-8")
            assert OTHER in text and text.strip().endswith(ending)
        page.get_by_role("button", name="Remove Stop B").click()
        expect_route(page, cities["car"].route(START, END))


def test_avoiding_changes_the_route_or_says_which_leg_has_none(planner, tmp_path):
    drawing = Drawing(LADDER, {"ab": "", "bc": "toll=yes", "cd": "", "befc": "", "gh": ""})
    city = drawing.open(tmp_path)
    start, end, island = ("{}, {}".format(*drawing.points[mark]) for mark in "123")
    with serving(city) as base, planner(start, end, base) as page:
        page.get_by_text("Avoid", exact=True).click()
        page.get_by_label("Tolls").check()
        assert city.scenario("toll").route(start, end).distance_m > city.route(start, end).distance_m
        expect_route(page, city.scenario("toll").route(start, end))
        assert trip_in(page)["avoid"] == "toll"
        page.goto(f"{base}/#{urlencode({'from': start, 'via': end, 'to': island})}")
        expect(page.get_by_role("alert")).to_contain_text("no route by car from Stop B to Destination")


def test_a_turned_phone_refits_and_folds_and_a_hung_request_is_told(planner):
    with planner(START, END, size=(320, 568)) as page:
        page.locator(".sr-totals").click()
        page.set_viewport_size({"width": 568, "height": 320})
        expect(page.locator(".sr-route")).to_be_in_viewport(ratio=1)
        expect(page.locator(".sr-totals")).to_be_in_viewport(ratio=1)
        panel = page.locator(".sr-panel").bounding_box()
        assert page.locator(".sr-route").bounding_box()["x"] > panel["x"] + panel["width"]
        page.get_by_role("button", name="Hide the panel").click()
        assert page.locator(".sr-panel").bounding_box()["height"] < 70
        page.get_by_role("button", name="Show the panel").click()

        page.clock.install()
        page.evaluate("() => { window.fetch = () => new Promise(() => {}) }")
        page.get_by_role("button", name="Swap").click()
        expect(page.locator("#from")).to_have_value(END)
        page.clock.fast_forward(6000)
        expect(page.locator(".sr-results [role=alert]")).to_contain_text("taking a long time")


def stops_in(page):
    return [box.input_value() for box in page.locator(".sr-field input").all()]


def test_stops_are_reordered_by_mouse_keyboard_and_touch(planner, cities):
    with planner(START, END, via=OTHER, touch=True) as page:
        handles = page.locator(".sr-handle")
        drag(page, middle_of(handles.nth(2)), middle_of(handles.nth(0)))
        route = cities["car"].route(END, START, OTHER)
        expect_route(page, route)
        expect(page.locator(".sr-legs b")).to_have_text(
            [format_duration(leg.duration_s) for leg in route.legs]
        )

        page.keyboard.press("ArrowDown")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("ArrowDown")  # past the end
        expect_route(page, cities["car"].route(START, OTHER, END))
        expect(handles.nth(2)).to_be_focused()

        screen = page.context.new_cdp_session(page)
        first, second = (dict(zip("xy", middle_of(handles.nth(row)), strict=True)) for row in (0, 1))
        for kind, points in (("touchStart", [first]), ("touchMove", [second]), ("touchEnd", [])):
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        expect_route(page, cities["car"].route(OTHER, START, END))
        assert stops_in(page) == [OTHER, START, END]


def test_what_is_avoided_outlasts_another_profile_and_explored_says_what_it_leaves_out(planner):
    with planner(START, END, via=OTHER, avoid="motorway", when="depart") as page:
        page.get_by_role("radio", name="Foot").check()
        expect(page.locator(".sr-avoid summary")).to_have_text("Avoid")
        page.get_by_role("radio", name="Car").check()
        expect(page.locator(".sr-avoid summary")).to_have_text("Avoiding motorways")
        page.get_by_label("Explored").check()
        expect(page.locator(".sr-notes")).to_contain_text("the stops on the way, the time and what you avoid")


# Returns a point of the window so many pixels beside a path, where it is furthest from another.
BESIDE = """([selector, other, gap]) => {
    const along = (path) => Array.from({ length: 200 }, (_, index) =>
        path.getPointAtLength((index / 200) * path.getTotalLength()).matrixTransform(path.getScreenCTM()));
    const [points, others] = [selector, other].map((each) => along(document.querySelector(each)));
    const away = points.map((a) => Math.min(...others.map((b) => Math.hypot(a.x - b.x, a.y - b.y))));
    const { x, y } = points[away.indexOf(Math.max(...away))];
    return [x + gap, y + gap];
}"""


def tap_once(page, point):
    """Tap, and wait until a further tap could no longer make it a double one, which zooms."""
    page.touchscreen.tap(*point)
    page.wait_for_timeout(600)


def test_a_tap_near_a_route_or_on_a_label_moves_no_stop(planner, cities):
    with planner(START, END, profile="foot", touch=True) as page:
        tap_once(page, page.evaluate(BESIDE, [".sr-alternative", ".sr-route", 6]))
        expect(page.get_by_role("status")).to_contain_text("Route 2 of")
        second = cities["foot"].alternatives(START, END)[1]
        figures = f"{format_duration(second.duration_s)}, {format_distance(second.distance_m)}"
        expect(page.get_by_role("status")).to_contain_text(figures)
        tap_once(page, page.evaluate(BESIDE, [".sr-route", ".sr-alternative", 0]))
        page.touchscreen.tap(*middle_of(page.locator(".sr-label:visible").first))
        page.get_by_role("button", name="Hide the panel").click()  # a click that was waiting would count now
        expect(page.locator(".sr-fold")).to_contain_text(figures)
        assert trip_in(page) == {"from": START, "to": END, "profile": "foot", "route": "2"}


def test_saving_just_after_typing_saves_the_new_trip(planner):
    with planner(START, END, route="2") as page:
        page.fill("#to", OTHER)
        page.press("#to", "Escape")
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save as GPX").click()
        assert f"{START} to {OTHER}" in saved.value.path().read_text("utf-8")


def test_a_time_is_read_as_written_and_typing_one_is_one_step_back(planner, url):
    with planner(START, END, when="arrive", day="tuesday", time="9:00") as page:
        expect(page.locator(".sr-totals")).to_contain_text(re.compile(r"Tue 08:5\d to 09:00"))
        page.get_by_label("Time", exact=True).focus()
        page.keyboard.type("1045")
        expect(page.locator(".sr-totals")).to_contain_text("to 10:45")
        page.go_back()
        expect(page.locator(".sr-totals")).to_contain_text("to 09:00")
        for written, time in (("5.30 PM", "17:30"), ("12am", "00:00"), ("930", "09:30"), ("25:00", "08:30")):
            page.goto(f"{url}/#{urlencode({'when': 'depart', 'time': written})}")
            expect(page.get_by_label("Time", exact=True)).to_have_value(time)


def test_a_start_that_is_cut_off_is_named_in_sight_and_the_next_click_moves_it(planner, tmp_path):
    drawing = Drawing(LADDER, {"abcd": "", "befc": "", "gh": ""})
    island, end = ("{}, {}".format(*drawing.points[mark]) for mark in "32")
    with serving(drawing.open(tmp_path)) as base, planner(island, end, base, size=SMALL_PHONE) as page:
        expect(page.get_by_role("alert")).to_contain_text("Start is cut off")
        expect_in_sight(page, ".sr-results .sr-problem")
        expect(page.locator("#from")).to_have_attribute("aria-invalid", "true")
        for pin in page.locator(".sr-pin").all():
            expect(pin).to_be_in_viewport(ratio=1)
        page.mouse.click(160, 340)
        expect(page.locator("#from")).not_to_have_value(island)
        assert trip_in(page)["to"] == end


def test_a_stop_behind_an_obstacle_is_told_why(planner, tmp_path):
    drawing = Drawing("  a2  b\nr       s\n    1", {"ab": "", "rs": "highway=|waterway=river"}, step_m=10)
    start, end = ("{}, {}".format(*drawing.points[mark]) for mark in "12")
    with serving(drawing.open(tmp_path)) as base, planner(start, end, base) as page:
        expect(page.get_by_role("alert")).to_contain_text(re.compile("Start: .* cross a river"))
        expect(page.locator(".sr-pin")).to_have_count(2)


def expect_in_sight(page, selector):
    """Expect something to be whole in the panel, and above the button at its foot."""
    expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    box = page.locator(selector).bounding_box()
    assert box["y"] + box["height"] <= page.locator(".sr-fold").bounding_box()["y"]


def test_the_smallest_phone_shows_the_answer_however_long_the_form(planner):
    with planner(START, END, size=SMALL_PHONE, when="depart", touch=True) as page:
        for selector in ("#from", ".sr-totals"):
            expect_in_sight(page, selector)
        page.get_by_role("button", name="Options").tap()
        page.get_by_role("radio", name="Foot").tap()
        expect(page.locator(".sr-totals")).to_contain_text("on foot")
        expect_in_sight(page, ".sr-totals")


def test_the_api_page_does_not_colour_replies_and_takes_a_slash(url):
    with fetch(f"{url}/docs/") as page, fetch(f"{url}/docs/start.js") as script:
        assert (page.status, page.url) == (200, f"{url}/docs")
        assert b"syntaxHighlight: false" in script.read()


def test_a_late_reply_never_replaces_a_newer_one(planner, cities):
    with planner(START) as page:
        # The held requests ignore their signal, as does one whose reply is already on its way.
        page.evaluate("""() => {
            const send = fetch, held = [];
            window.fetch = async (url, options) => {
                if (!/(routes|geocode).*Union/.test(url)) return send(url, options);
                const body = await (await send(url)).json();
                document.body.dataset.held = held.length + 1;
                return new Promise((go) => held.push(() => go({ ok: true, json: async () => body })));
            };
            window.release = () => new Promise((done) => {
                held.forEach((go) => go());
                setTimeout(done);
            });
        }""")
        page.fill("#to", END)
        page.wait_for_selector("[data-held='1']")
        page.press("#to", "Enter")
        page.wait_for_selector("[data-held='2']")
        page.fill("#to", OTHER)
        page.press("#to", "Enter")
        expect_route(page, cities["car"].route(START, OTHER))
        page.evaluate("release()")
        expect_route(page, cities["car"].route(START, OTHER))
        expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(0)


def test_a_phone_shows_the_route_clear_of_the_panel(planner):
    with planner(START, END, size=PHONE) as page:
        panel, line = (page.locator(name).bounding_box() for name in (".sr-panel", ".sr-route"))
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
        assert panel["y"] + panel["height"] < line["y"] < line["y"] + line["height"] < PHONE[1]
        assert 0 < line["x"] < line["x"] + line["width"] < PHONE[0]
        page.fill("#to", "Fabianink")
        page.get_by_role("listbox").get_by_role("option", name="Fabianinkatu", exact=True).click()
        assert trip_in(page) == {"from": START, "to": "Fabianinkatu"}


def test_hostile_names_stay_text_across_the_antimeridian(planner, tmp_path):
    ways = {"abcd": {"name": HOSTILE, "access": "destination"}, "befc": "", "gh": ""}
    drawing = Drawing(LADDER, ways, origin=(-16.8, 179.995))
    start, end = ("{}, {}".format(*drawing.points[mark]) for mark in "21")
    with serving(drawing.open(tmp_path)) as base, planner(start, end, base) as page:
        expect(page.locator(".sr-label")).to_have_text([HOSTILE] * 2)
        expect(page.locator(".sr-instruction").first).to_contain_text(HOSTILE)
        expect(page.locator(".sr-notes")).to_contain_text("local access")
        expect(page.get_by_role("radiogroup", name="Travel by")).to_have_count(0)
        assert painted_share(page, ".sr-streets", (0.3, 0, 1, 1)) > 0.005
        for pin in page.locator(".sr-pin").all():
            expect(pin).to_be_in_viewport()
        page.fill("#from", "Evil")
        expect(page.get_by_role("listbox").get_by_role("option")).to_have_text([HOSTILE])
        page.fill("#from", "<img src=y onerror=alert(2)>")
        page.press("#from", "Enter")
        expect(page.get_by_role("alert")).to_contain_text("<img src=y onerror=alert(2)>")
        assert page.locator("img").count() == 0


def test_tiles_are_drawn_when_given(planner, cities):
    with (
        serving(cities["car"], tiles="tiles/{z}/{x}/{y}.png") as base,
        planner(base=base, tiles=True) as page,
    ):
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        expect(page.locator(".leaflet-control-attribution")).to_contain_text("Tiles")


def test_streets_are_cut_to_the_view_and_bounded(url, monkeypatch):
    def streets(box, zoom):
        return get(f"{url}/planner/streets?box={box}&zoom={zoom}")

    near, far = streets(WORLD, 19), streets(WORLD, 12)
    assert "Bulevardi" in near["names"]
    assert 0 < len(far["lines"]) < len(near["lines"]) / 2
    assert streets("0,0,1000,1000", 19)["lines"] == ""
    monkeypatch.setattr(atlas, "MAX_POINTS", 300)
    thinned = streets(WORLD, 19)
    assert len(thinned["lines"]) < 300 * 8
    assert "Mannerheimintie" in thinned["names"]


def test_a_large_map_shows_its_main_roads_from_afar_and_all_from_near(monkeypatch):
    city = Router.sample()
    network, place = city._engine.network, city.geocode(START)
    (middle,) = pixels(np.array([(place.lat, place.lon)]), place.lon)
    near, world = [*middle - 500, *middle + 500], [0, 0, WORLD_PX, WORLD_PX]

    def names(box):
        return set(atlas.Atlases(place.lon).view(network, box, 19)["names"])

    of_town = names(world)
    monkeypatch.setattr(atlas, "MAX_TOWN_EDGES", 0)
    assert names(world) == of_town
    monkeypatch.setattr(atlas, "ENOUGH_EDGES", 60)
    assert "Mannerheimintie" in names(world) and "Annankatu" not in names(world)
    assert {"Bulevardi", "Annankatu"} <= names(near)
    assert names([0, 0, 1000, 1000]) == names([1e99] * 4) == set()


def test_a_large_search_is_thinned_and_says_so(url, monkeypatch):
    address = f"{url}/planner/explored?{urlencode({'from': START, 'to': END})}"
    whole = get(address)
    monkeypatch.setattr(trips, "MAX_EXPLORED_POINTS", 100)
    thinned = get(address)
    assert (whole["thinned"], thinned["thinned"]) == (False, True)
    assert 0 < len(thinned["lines"]) < len(whole["lines"]) / 2
    assert (
        get(f"{url}/planner/explored?{urlencode({'from': START, 'to': START})}")["route"]["distance"] == "0 m"
    )


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("planner/streets?box=1,2,3&zoom=12", 400),
        ("planner/streets?box=1,2,3,4&zoom=1e9", 400),
        ("planner/streets?box=1,2,3,4&zoom=12&profile=boat", 400),
        ("planner/stop?q=", 400),
        ("planner/routes?from=Bulevardi", 400),
        ("planner/explored?from=Bulevardi&to=Bulevardi&algorithm=guess", 400),
        ("planner/routes?from=Bulevardi&to=Bulevardi&avoid=hedges", 400),
        ("planner/routes?from=Bulevardi&to=Bulevardi&via=" + "%0A".join(["Bulevardi"] * 25), 400),
        ("planner/file?from=Bulevardi&to=Bulevardi&format=gpx&route=0", 400),
        ("planner/closures?box=1,2,3&zoom=12", 400),
        ("static/planner/index.html", 404),
        ("static/../files.py", 404),
    ],
)
def test_bad_requests_are_refused(url, path, status):
    with fetch(f"{url}/{path}") as reply:
        assert reply.status == status


def test_printing_while_zoomed_in_has_the_streets_of_the_whole_route(planner):
    painted = """() => [...document.querySelectorAll("canvas")].map((canvas) => {
        const [at, map] = [canvas, document.querySelector("#map")].map((n) => n.getBoundingClientRect());
        const box = [map.left - at.left, map.top - at.top, map.width, map.height];
        const { data } = canvas.getContext("2d").getImageData(...box);
        return data.filter((value, index) => index % 4 === 3 && value).length;
    }).reduce((a, b) => a + b)"""
    on_paper = f"""() => {{
        dispatchEvent(new Event("beforeprint"));
        const count = ({painted})();
        dispatchEvent(new Event("afterprint"));
        return count;
    }}"""
    with planner(START, END) as page:
        whole = page.evaluate(on_paper)
        for _ in range(4):
            page.click(".leaflet-control-zoom-in")
            page.wait_for_timeout(300)  # Leaflet ignores a zoom during the last one's animation
        page.wait_for_selector("[data-streets=shown]")
        assert page.evaluate(on_paper) == pytest.approx(whole, rel=0.15)
