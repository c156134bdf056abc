"""Land in a saved map and in the planner, in Chromium."""

from browser import THE_MAP, opened
from serving import serving

SEA, PARK, BARE = [179, 214, 227, 255], [213, 236, 203, 255], [0, 0, 0, 0]
COLOURS = {(60.1765, 24.947): SEA, (60.1675, 24.9465): PARK, (60.169, 24.945): BARE}
COLOUR_AT = f"""([place, zoom]) => {{
    const map = {THE_MAP}.setView(place, zoom, {{ animate: false }});
    const canvas = document.querySelector("canvas.sr-land");
    const [{{ x, y }}, at] = [map.latLngToContainerPoint(place), canvas.getBoundingClientRect()];
    return [...canvas.getContext("2d").getImageData(x - at.left, y - at.top, 1, 1).data];
}}"""
NOTE_TEXTS = """window.texts = new Set();
    CanvasRenderingContext2D.prototype.fillText = (text) => texts.add(text); undefined"""
HAS_SEA = """(sea) => {
    const canvas = document.querySelector("canvas.sr-land");
    const { data } = canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height) ?? {};
    return data && new Uint32Array(data.buffer).includes(new Uint32Array(Uint8Array.from(sea).buffer)[0]);
}"""


def test_a_saved_map_shows_land_and_places_from_far_and_near(browser, sample, tmp_path):
    sample.route("Bulevardi 14", "Unioninkatu 45").save(tmp_path / "map.html")
    with opened(browser, tmp_path / "map.html", (700, 500)) as page:
        page.evaluate(NOTE_TEXTS)
        for zoom in (15, 19):
            assert {place: page.evaluate(COLOUR_AT, [list(place), zoom]) for place in COLOURS} == COLOURS
        assert {"Helsinki", "Kaartinkaupunki"} <= set(page.evaluate("[...texts]"))


def test_the_planner_shows_the_sea(browser, sample):
    with serving(sample) as url, browser.new_context(viewport={"width": 700, "height": 500}) as context:
        page = context.new_page()
        page.goto(url)
        page.wait_for_selector("[data-streets=shown]")
        assert page.evaluate(HAS_SEA, SEA)
