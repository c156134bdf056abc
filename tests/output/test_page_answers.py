"""Each page shows what its reader came for, labels it, and can be read on a small phone."""

import re
from itertools import combinations

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from browser import THE_MAP, opened
from drawing import Drawing
from router.core.files import PACKAGE
from router.output.page import MAX_LISTED_ROWS
from terrain import write_raster

SMALL_PHONE = (320, 568)
START = "Bulevardi 14"
BOXES = "(nodes) => nodes.map((node) => node.getBoundingClientRect().toJSON())"
INNER_SCROLLERS = """[...document.querySelectorAll(".sr-panel *")].filter((node) =>
    /auto|scroll/.test(getComputedStyle(node).overflowY) && node.scrollHeight > node.clientHeight).length"""
SPILLING = """(nodes) => nodes.filter((node) =>
    node.scrollHeight > node.clientHeight || node.scrollWidth > node.clientWidth).length"""


@pytest.fixture
def show(browser, tmp_path):
    def save_and_open(result, size=SMALL_PHONE, **options):
        result.save(tmp_path / "map.html", **options)
        return opened(browser, tmp_path / "map.html", size)

    return save_and_open


def boxes(page, selector):
    found = page.locator(selector).evaluate_all(BOXES)
    return [shapely.box(box["left"], box["top"], box["right"], box["bottom"]) for box in found]


def assert_apart(shapes):
    assert not any(a.intersection(b).area for a, b in combinations(shapes, 2))


def assert_readable(page, selector):
    """Assert that the matches lie whole in the window, clear of the panel and of one another."""
    size = page.viewport_size
    shown = boxes(page, selector)
    assert shown
    assert all(shapely.box(0, 0, size["width"], size["height"]).covers(box) for box in shown)
    assert_apart(shown + boxes(page, ".sr-panel"))


def on_screen(page, point):
    found = page.evaluate(f"{THE_MAP}.latLngToContainerPoint([{point[0]}, {point[1]}])")
    return shapely.Point(found["x"], found["y"])


def listing(page, title):
    return page.locator(".sr-listing", has=page.get_by_role("heading", name=title))


def test_only_the_palette_spells_colours():
    colour = re.compile(r"#[0-9a-f]{3,8}\b|\b(rgba?|hsla?)\(")
    assets = PACKAGE.glob("**/assets/*")
    assert [path.name for path in assets if colour.search(path.read_text("utf-8"))] == ["palette.js"]


def test_heights_name_the_steepest_and_the_pushed_stretch_and_follow_finger_and_keys(show, tmp_path):
    ways = {"ab": "name=Flat", "bc": "name=Hill", "cd": "name=Top|bicycle=dismount"}
    drawing = Drawing("a    b    c    d", ways)
    raster = write_raster(tmp_path / "hill.tif", lambda x, _: 900 + 0.1 * np.clip(x - 500, 0, 500))
    city = drawing.open(tmp_path, profile="bike", elevation=raster)
    ends = drawing.points["a"], drawing.points["d"]
    with show(city.alternatives(*ends)) as page:
        expect(page.locator(".sr-legend-row")).to_contain_text("↑ 50 m ↓ 0 m, climbs of up to 10%")
        expect(page.locator(".sr-heights li")).to_contain_text(
            ["Steepest climb: 10% on Hill", "Push the bicycle: 500 m on Top, after 1.0 km"]
        )
        expect(page.locator(".sr-tag span:visible")).to_have_text(["↑ 10%", "Push"])
        assert len({area.get_attribute("fill") for area in page.locator(".sr-heights polygon").all()}) > 1
        chart = page.get_by_role("slider")
        middle = chart.bounding_box()["x"] + chart.bounding_box()["width"] / 2
        for event in ("pointerdown", "pointerleave"):
            chart.dispatch_event(event, {"pointerType": "touch", "clientX": middle})
        expect(page.locator(".sr-reading")).to_contain_text("10% up")
        chart.press("End")
        expect(page.locator(".sr-reading")).to_have_text("950 m at 1.5 km, level")


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """A long street with a bypass round its middle, and a lane that only the middle leads to."""
    picture = "a1 b  c  d 2         e" + " " * 30 + "3f\n\n      4\n      g\n\n   h     i"
    names = {"ab": "West", "bcd": "Middle", "de": "East", "ef": "Far", "cg": "Lane", "bhid": "Bypass"}
    drawing = Drawing(picture, {way: f"name={name}" for way, name in names.items()})
    return drawing.points, drawing.open(tmp_path_factory.mktemp("town"), profile="foot")


def test_access_tells_long_times_apart_and_lists_the_worst_streets_and_all_problems(town, show):
    points, city = town
    homes = [points[mark] for mark in "1d3"] + [(0, 0)] * (MAX_LISTED_ROWS + 1)
    access = city.access(homes, [points["a"]], minutes=5)
    assert access.duration_s[1] > 2 * 300
    with show(access, names=(None, ["Clinic"])) as page:
        expect(page.locator(".sr-totals")).to_contain_text("To Clinic, on foot")
        expect(page.locator(".sr-tag span:visible")).to_have_text("Clinic")
        expect(page.locator(".sr-key .sr-value")).to_have_text([*["1 · 33.3%"] * 3, "1"])
        problems = listing(page, "Left out")
        expect(problems).to_contain_text("Showing 10 of 1,000.")
        expect(problems).to_contain_text("only the first 1,000 of 1,001")
        problems.get_by_role("searchbox").fill("ORIGIN 777")
        expect(problems.locator(".sr-name:visible")).to_have_text(["Origin 777"])
        assert page.evaluate(INNER_SCROLLERS) == 0
        page.get_by_text("Show more of this panel").click()
        worst = listing(page, "Worst-served streets").locator("li").first
        expect(worst).to_contain_text(f"Far{access.duration_s[2] / 60:.1f} min")
        worst.click()
        expect(page.locator(".sr-tip")).to_contain_text("min to Clinic")
        assert_readable(page, ".sr-tip")


def test_a_change_of_access_says_by_how_much_and_opens_on_it(town, show):
    points, city = town
    question = [points[mark] for mark in "12"], [points["a"]]
    change = city.scenario(closed="Middle").access(*question) - city.access(*question)
    loss = f"{change.duration_s[1] / 60:.1f} min"
    with show(change) as page:
        expect(page.locator(".sr-totals")).to_contain_text(f"{loss} at most")
        expect(listing(page, "Greatest losses").locator(".sr-row")).to_have_text([f"East+{loss}"])
        assert page.evaluate(f"{THE_MAP}.getZoom()") == 17
        assert shapely.box(0, 240, *SMALL_PHONE).contains(on_screen(page, points["2"]))


def test_homes_with_no_route_are_listed_and_a_matrix_counts_such_pairs(show, tmp_path):
    drawing = Drawing("a 1 2 b\n\n\n\n\n\n\n\n\nc 3 4 d", {"ab": "name=Shore", "cd": "name=Island"})
    city = drawing.open(tmp_path)
    stops = [drawing.points[mark] for mark in "123"]
    with show(city.access(stops[1:], stops[:1])) as page:
        expect(listing(page, "No route").locator("li")).to_have_text(["Origin 1Island"])
    with show(city.matrix(stops), names=(list("ABC"), list("ABC"))) as page:
        expect(page.locator(".sr-totals")).to_contain_text("4 pairs have no route.")
        page.get_by_role("button", name="C", exact=True).click()
        expect(page.locator(".sr-origin-name")).to_have_text("From C")
        expect(page.locator(".sr-origin-name")).to_be_in_viewport()


def test_loads_name_both_directions_even_of_a_divided_road(show, tmp_path):
    picture = "a 1  b              c  2 d\n     e              f"
    ways = {"ab": "name=Gate", "cd": "", "bc": "name=Avenue|oneway=yes", "cfeb": "name=Avenue|oneway=yes"}
    drawing = Drawing(picture, ways, step_m=20)
    there = drawing.points["1"], drawing.points["2"]
    with show(drawing.open(tmp_path).loads([there, there[::-1]], weights=[30, 12])) as page:
        rows = listing(page, "Busiest streets").locator("li")
        both = "42Eastbound 30 · Westbound 12"
        assert sorted(rows.all_text_contents()) == [f"Avenue{both}", f"Gate{both}"]
        rows.first.click()
        expect(page.locator(".sr-tip")).to_contain_text("Eastbound: 30Westbound: 12")


def test_a_change_of_loads_keeps_rises_from_falls_and_old_failures_from_new(town, show):
    points, city = town
    pairs = [(points["1"], points["2"]), (points["1"], (0, 0))]
    with show(city.scenario(closed="Middle").loads(pairs) - city.loads(pairs)) as page:
        expect(listing(page, "Greatest rises").locator(".sr-row")).to_have_text(["Bypass+1"])
        expect(listing(page, "Greatest falls").locator(".sr-row")).to_have_text(["Middle−1"])
        expect(listing(page, "left out both before and after").locator(".sr-name")).to_have_text(["Pair 1"])
        assert "0.0" not in page.inner_text(".sr-notes")


def test_matches_come_by_doubt_and_a_chosen_one_stands_out(sample, show):
    line = sample.route(START, "Unioninkatu 45").coordinates
    spoilt = line + np.random.default_rng(0).normal(0, 1e-4, line.shape)
    spoilt[10:12] = (61, 25)
    rows = [
        {"trip": trip, "lat": lat, "lon": lon, "time": f"2024-05-01T10:{index // 60:02}:{index % 60:02}Z"}
        for trip, trace in (("clean", line), ("spoilt", spoilt))
        for index, (lat, lon) in zip(range(0, 3600, 5), trace, strict=False)
    ]
    with show(sample.matches(pytest.importorskip("pandas").DataFrame(rows))) as page:
        trips = listing(page, "most doubtful first").locator("li")
        expect(trips).to_contain_text(["Trip spoiltconfidence", "Trip cleanconfidence"])
        expect(listing(page, "Left out")).to_contain_text("10:00:50 to 10:00:55 UTC2 fixes")
        trips.first.click()
        opacities = [line.get_attribute("stroke-opacity") for line in page.locator(".sr-route").all()]
        assert (opacities[0], opacities[-1]) == ("0.15", "1")
        fixes, lines = (
            int(page.evaluate(f"getComputedStyle({THE_MAP}.getPane('{pane}')).zIndex"))
            for pane in ("sr-fixes", "overlayPane")
        )
        assert fixes < lines
    with show(sample.match(spoilt)) as page:
        expect(page.locator(".sr-panel")).to_contain_text("no times, so there are no speeds")
        expect(listing(page, "Left out").locator(".sr-name")).to_contain_text("After ")


def test_a_far_closure_can_be_found_and_differs_from_an_avoided_road(show, tmp_path):
    picture = "a 1 2 b   c" + " " * 150 + "d  e\n\n      f"
    drawing = Drawing(picture, {"abcd": "", "de": "name=Far Street", "bf": "toll=yes"})
    city = drawing.open(tmp_path).scenario(closed="Far Street", avoid="toll")
    with show(drawing.route(city, "12")) as page:
        expect(page.locator(".sr-closures p")).to_have_text(["Closed: Far Street", "Avoided: toll"])
        strokes = {page.locator(kind).get_attribute("stroke") for kind in (".sr-closure", ".sr-avoided")}
        assert len(strokes) == 2
        page.get_by_role("button", name="Far Street").click()
        assert_readable(page, ".sr-closed:visible")


def test_each_of_ten_isochrones_is_named_in_its_own_band(sample, show):
    areas = sample.isochrones(START, [quarters / 4 for quarters in range(1, 11)])
    with show(areas, (900, 560)) as page:
        assert page.locator(".sr-tag span:visible").count() == len(areas)
        assert_readable(page, ".sr-tag span")
        anchors = page.evaluate(f"""Object.values({THE_MAP}._layers)
            .filter((layer) => layer.options.icon?.options.className === "sr-tag")
            .map((tag) => [tag.getLatLng().lng, tag.getLatLng().lat])""")
    holding = [[area.polygon.contains(shapely.Point(at)) for area in areas] for at in anchors]
    assert [row.index(True) for row in holding] == list(range(len(areas)))


def test_a_tour_numbers_every_stop_on_paper_and_in_a_wide_font(sample, show):
    stops = np.random.default_rng(0).normal((60.168, 24.943), (0.0004, 0.0008), (24, 2))
    with show(sample.tour([(60.175, 24.95), *stops])) as page:
        page.add_style_tag(content=".sr-badge { font-family: 'DejaVu Sans' !important; letter-spacing: 2px }")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        numbers = page.locator(".sr-stop .sr-badge:visible").all_inner_texts()
        assert sorted(map(int, numbers)) == list(range(1, 26))
        assert_apart(boxes(page, ".sr-badges"))
        assert page.locator(".sr-badge").evaluate_all(SPILLING) == 0


def test_names_keep_off_the_route_and_zooming_in_keeps_it_in_sight(sample, show):
    route = sample.route(START, "Fabianinkatu 12", "Unioninkatu 45")
    points = f"{route.coordinates.tolist()}.map((at) => Object.values({THE_MAP}.latLngToContainerPoint(at)))"
    with show(route) as page:
        assert_readable(page, ".sr-label:visible")
        line = shapely.LineString(page.evaluate(points))
        assert not any(box.buffer(-2).intersects(line) for box in boxes(page, ".sr-label:visible"))
        for _ in range(4):
            page.evaluate(f"{THE_MAP}.zoomIn(1, {{ animate: false }}) && 0")
        free = shapely.box(0, boxes(page, ".sr-panel")[0].bounds[3], *SMALL_PHONE)
        assert free.intersects(shapely.LineString(page.evaluate(points)))
