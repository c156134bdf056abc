"""Every kind of saved map: on paper, without scripts, under the pointer, and in miles."""

import dataclasses
import re

import pytest
from playwright.sync_api import expect

from browser import PHONE, THE_MAP, opened
from command import run
from drawing import Drawing
from router import InputError, Router
from router.core.units import format_distance, format_duration
from router.features.alternatives.result import Alternatives, why_first
from router.output.folium_map import add_call, blank_map, html_of

START, END = "Bulevardi 14", "Unioninkatu 45"
STOPS = [(60.1699, 24.9384), (60.166, 24.95), (60.17, 24.945), (60.165, 24.94)]
A4_HEIGHT_PX = 1123
WINDOW = (900, 560)
# What is wrong with the layout for paper: what the map crops, and parts or layers that hide others.
PAPER_FAULTS = """() => {
    const map = document.querySelector(".sr-page").getBoundingClientRect();
    const drawn = document.querySelectorAll(".sr-route, .sr-band, .sr-destination, .sr-badges");
    const cropped = [...drawn].filter((node) => {
        const box = node.getBoundingClientRect();
        return !box.width || box.left < map.left || box.right > map.right
            || box.top < map.top || box.bottom > map.bottom;
    });
    const hiding = [...document.querySelectorAll(".sr-panel, .sr-panel :is(ol, details)")].filter((node) =>
        node.scrollHeight > node.clientHeight + 4 || node.open === false
        || node.getBoundingClientRect().top < map.bottom);
    const wiping = [...document.querySelectorAll("canvas")].filter(
        (node) => getComputedStyle(node).opacity === "1");
    return [...cropped, ...hiding, ...wiping].map((node) => node.getAttribute("class"));
}"""


@pytest.fixture
def show(browser, tmp_path):
    def save_and_open(page_map, size=WINDOW):
        page_map.save(tmp_path / "map.html")
        return opened(browser, tmp_path / "map.html", size)

    return save_and_open


def assert_prints_whole(page):
    """Assert it of the layout that a PDF is made from, and that the screen's comes back."""
    view = (
        f"[{THE_MAP}.getZoom(), {THE_MAP}.getSize(), document.querySelectorAll('.sr-page .sr-panel').length]"
    )
    before = page.evaluate(view)
    page.evaluate(f"addEventListener('beforeprint', () => (window.faults = ({PAPER_FAULTS})()))")
    page.evaluate("addEventListener('beforeprint', () => (window.paperPx = document.body.offsetHeight))")
    pdf = page.pdf(format="A4")
    sheets = len(re.findall(rb"/Type /Page\b", pdf))
    assert sheets >= page.evaluate("paperPx") / A4_HEIGHT_PX
    assert page.evaluate("faults") == []
    assert page.evaluate(view) == before


def test_a_tour_prints_whole_from_a_phone_with_its_names_and_arriving_legs(show, browser, tmp_path):
    rows = [f"{index + 11},Shop {index},{lat},{lon}" for index, (lat, lon) in enumerate(STOPS)]
    (tmp_path / "stops.csv").write_text("\n".join(["id,name,lat,lon", *rows]), "utf-8")
    out = run(
        "tour", tmp_path / "stops.csv", "--sample", "--units", "miles", "-o", tmp_path / "tour.html"
    ).out
    with opened(browser, tmp_path / "tour.html", PHONE) as page:
        for row, line in zip(page.locator(".sr-stops li").all()[1:], out.splitlines()[1:], strict=False):
            duration, distance = row.locator(".sr-leg").inner_text().split(" · ")
            assert line.endswith(f"({distance}, {duration})") and distance.endswith((" mi", " ft"))
            assert row.locator(".sr-name").inner_text() in line
        assert page.locator(".sr-name").first.inner_text() == "11 Shop 0"
        expect(page.locator(".leaflet-control-scale")).to_contain_text("ft")
        page.locator(".sr-name").first.click()
        page.wait_for_function(f"{THE_MAP}.getZoom() === 17 && !{THE_MAP}._animatingZoom")
        assert_prints_whole(page)


def test_alternatives_differ_show_closures_and_lead_back_from_a_step(sample, show):
    routes = sample.scenario(closed="Fabianinkatu").alternatives(START, END)
    with show(Alternatives([routes[0]] * 8).map()) as page:
        assert len({line.get_attribute("stroke") for line in page.locator(".sr-route").all()}) == 8
        expect(page.locator(".sr-legend-row i")).to_have_text(list("12345678"))
        expect(page.locator(".sr-closed")).to_have_text("Closed: Fabianinkatu")
        expect(page.locator(".sr-closure")).to_be_visible()
        expect(page.locator(".sr-notes")).to_contain_text("Fabianinkatu closed")
        expect(page.locator(".sr-arrows")).to_be_visible()
        whole = page.evaluate(f"{THE_MAP}.getZoom()")
        page.locator(".sr-steps summary").click()
        for way_back in (".sr-whole", ".sr-legend-row >> nth=1"):
            page.locator(".sr-step:not([aria-current])").nth(1).click()
            page.wait_for_function(f"{THE_MAP}.getZoom() === 17 && !{THE_MAP}._animatingZoom")
            page.locator(way_back).click()
            assert page.evaluate(f"{THE_MAP}.getZoom()") == whole < 17
        assert_prints_whole(page)


def test_a_matrix_lists_its_destinations_and_a_tap_gives_the_time(sample, show):
    matrix = sample.matrix(STOPS[:2], [*STOPS[1:3], (0, 0)])
    with show(matrix.map(names=(["A", "B"], ["B", "C", "Lost"]))) as page:
        expect(page.locator(".sr-totals p")).to_contain_text("by car. 1 stop failed.")
        expect(page.locator(".sr-name")).to_have_text(["A", "B", "C", "Lost"])
        expect(page.locator(".sr-place")).to_have_text(["A", "B", "C"])
        page.locator(".sr-destination").first.click()
        expect(page.locator(".leaflet-tooltip")).to_contain_text(format_distance(matrix.distance_m[0, 0]))
        expect(page.locator(".sr-chosen .sr-name")).to_have_text("A")
        page.locator(".sr-value").nth(1).click()
        expect(page.locator(".sr-chosen .sr-name")).to_have_text("B")
        assert_prints_whole(page)


def test_ten_isochrones_are_named_on_the_map_and_a_tap_draws_no_box(sample, show):
    areas = sample.isochrones(START, [tenths / 4 for tenths in range(1, 11)])
    with show(areas.map()) as page:
        expect(page.locator(".sr-tag")).to_have_text([f"{area.minutes:g} min" for area in areas])
        box = page.locator(".sr-tag").nth(4).bounding_box()
        page.mouse.click(box["x"], box["y"])
        assert page.evaluate("document.activeElement.matches('.sr-band')")
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "none"
        assert_prints_whole(page)


def test_every_kind_of_page_has_its_words_without_scripts(sample, browser, tmp_path):
    route, matrix = sample.route(START, END), sample.matrix(STOPS[:2])
    directions = [format_duration(route.duration_s), *(step.instruction for step in route.steps)]
    new_kind = blank_map("New {{7*7}}")
    add_call(new_kind, "showNew", {"vans": [{"name": "</noscript><b>{% x", "totals": "3 orders"}]}, ())
    pages = [
        (route.map(), directions),
        (sample.alternatives(START, END).map(), directions),
        (sample.routes([(START, END)]).map(), ["by car", format_distance(route.distance_m)]),
        (matrix.map(), ["by car", format_distance(matrix.distance_m[1, 0])]),
        (sample.isochrones(START, 1).map(units="imperial"), ["1 min", "sq mi"]),
        (sample.compare(START, END).map(), ["Two-way A*", "Settled: the pieces of street"]),
        (sample.access(STOPS, [END]).map(), ["in 10 min · by car", "Median: "]),
        (sample.loads([(START, END)]).map(), ["Loads · by car", "1 pair found a route."]),
        (sample.match(route.coordinates).map(), ["fixes matched"]),
        (sample.routes([("Bulevardi 977", (0, 0))]).map(), ["(0.0, 0.0)"]),
        (new_kind, ["New {{7*7}}", "</noscript><b>{% x · 3 orders"]),
    ]
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        for index, (page_map, words) in enumerate(pages):
            (file := tmp_path / f"{index}.html").write_text(html_of(page_map), "utf-8")
            page.goto(file.as_uri())
            text = page.inner_text("body")
            assert [each for each in words if each not in text] == []
            assert ". ·" not in text


@pytest.mark.parametrize(
    ("origin", "walk", "total"),
    [((39.29, -76.61), "660 ft", "mi"), ((51.58, -3.0), "660 ft", "mi"), ((41.15, -8.61), "200 m", "km")],
)
def test_distances_are_worded_as_the_country_does(tmp_path, origin, walk, total):
    drawing = Drawing(
        "d\n\n\n    1\n\na         b         c", {"abc": "name=High Street", "da": ""}, origin=origin
    )
    route = drawing.open(tmp_path).route(drawing.points["1"], drawing.points["c"])
    assert route.steps[0].instruction == f"Walk {walk} to High Street"
    assert route.stops[0].note == f"It is {walk} from the street."
    assert f" {total}, " in repr(route)
    assert route.stops[0].snap_m == pytest.approx(200, abs=1)
    for units, wanted, unwanted in (("metric", "200 m", "660 ft"), ("imperial", "660 ft", "200 m")):
        route.save(tmp_path / "route.html", units=units)
        text = (tmp_path / "route.html").read_text("utf-8")
        assert f"Walk {wanted}" in text and unwanted not in text
    assert walk in route.steps[0].instruction
    with pytest.raises(InputError, match="no units 'furlongs'"):
        route.map(units="furlongs")


def test_a_first_route_that_is_slower_says_why():
    city = Router.sample("foot")
    near, far = city.route(START, "Fabianinkatu 12"), city.route(START, END)
    assert why_first([near, far]) == ""
    assert "quieter streets" in why_first([far, near])


def test_a_stop_that_may_be_far_off_gets_a_circle(sample, show):
    vague = dataclasses.replace(sample.geocode(START), doubt_m=120)
    for result in (sample.route(vague, END), sample.alternatives(vague, END), sample.isochrones(vague, 1)):
        with show(result.map()) as page:
            assert page.locator(".sr-doubt").count() == 1
