"""The HTML maps, made through the public API and opened in Chromium."""

import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import folium
import numpy as np
import pytest

from browser import DESKTOP, PHONE, THE_MAP, opened, painted_share
from drawing import Drawing
from router import ALGORITHMS, Router
from router.core.errors import InputError
from router.core.place import Place
from router.core.units import format_distance, format_duration
from router.features.compare import PLAIN_NAMES, Comparison
from router.output.backdrop import backdrop
from router.output.folium_map import html_of
from router.output.page import LEAFLET

START, END = "Bulevardi 14", "Unioninkatu 45"
HOSTILE = "</script></title><img src=x onerror=alert(1)> `${a}` {{7*7}} {% {# \\ &amp \"'<!--"


@pytest.fixture
def show(browser, tmp_path):
    def save_and_open(page_map, size=DESKTOP, allow=None):
        page_map.save(tmp_path / "map.html")
        return opened(browser, tmp_path / "map.html", size, allow)

    return save_and_open


def grid(tmp_path, side, middle=(10.0, 20.0)):
    """Open a square of streets 0.002 degrees apart, of which every tenth is a main road."""
    steps = (np.arange(side) - side // 2) * 0.002
    ids = np.arange(side * side).reshape(side, side) + 1
    lines = ['<osm version="0.6">']
    for (row, column), node in np.ndenumerate(ids):
        lon = (middle[1] + steps[column] + 180) % 360 - 180
        lines.append(f'<node id="{node}" lat="{middle[0] + steps[row]:.7f}" lon="{lon:.7f}"/>')
    for index, nodes in enumerate([*ids, *ids.T]):
        road_class = "residential" if index % side % 10 else "primary"
        lines += [f'<way id="{index + 1}">', *(f'<nd ref="{node}"/>' for node in nodes)]
        lines.append(f'<tag k="highway" v="{road_class}"/><tag k="name" v="Street {index}"/></way>')
    (tmp_path / "grid.osm").write_text("\n".join([*lines, "</osm>"]), encoding="utf-8")
    return Router.open(tmp_path / "grid.osm", cache_dir=tmp_path)


def assert_in_view(page, selector):
    """Assert that each match is inside the window, and clear of any panel."""
    window = page.viewport_size
    panels = [panel.bounding_box() for panel in page.locator(".sr-panel").all()]
    boxes = [each.bounding_box() for each in page.locator(selector).all()]
    assert boxes
    for box in boxes:
        assert 0 <= box["x"] <= window["width"] - box["width"]
        assert 0 <= box["y"] <= window["height"] - box["height"]
        for panel in panels:
            assert box["x"] >= panel["x"] + panel["width"] or box["y"] >= panel["y"] + panel["height"]


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_the_page_shows_the_trip_offline(sample, show, size):
    route = sample.route(START, END)
    labels = [stop.label for stop in route.stops]
    with show(route.map(), size) as page:
        assert page.title() == " to ".join(labels)
        assert page.locator(".sr-totals h1").inner_text() == format_duration(route.duration_s)
        assert (
            page.locator(".sr-totals p").inner_text()
            == f"{format_distance(route.distance_m)} by car in light traffic"
        )
        assert page.locator(".sr-name").all_inner_texts() == labels
        assert page.locator(".sr-label:visible").all_inner_texts() == labels
        assert page.locator(".sr-connector").count() == 2
        assert "© OpenStreetMap contributors" in page.locator(".leaflet-control-attribution").inner_text()
        assert_in_view(page, ".sr-route, .sr-label, .leaflet-control-scale, .leaflet-control-attribution")
        assert painted_share(page, ".sr-streets") > 0.02
        assert painted_share(page, ".sr-street-names") > 0.002


def test_the_line_is_drawn_where_the_route_goes(sample, show):
    route = sample.route(START, END)
    with show(route.map()) as page:
        drawn = page.evaluate(f"""Object.values({THE_MAP}._layers)
            .find((layer) => layer.options.className === "sr-route")
            .getLatLngs().map((point) => [point.lat, point.lng])""")
    np.testing.assert_allclose(drawn, route.coordinates, rtol=0, atol=2e-6)


def test_streets_are_painted_again_after_zooming_in(sample, show):
    with show(sample.route(START, END).map()) as page:
        before = painted_share(page, ".sr-streets")
        page.locator(".sr-name").first.click()
        page.wait_for_function(f"{THE_MAP}.getZoom() === 17 && !{THE_MAP}._animatingZoom")
        assert 0.02 < painted_share(page, ".sr-streets") != before


@pytest.mark.parametrize("size", [(1920, 800), PHONE])
@pytest.mark.parametrize("end", [(10.006, 20.0), (10.0, 20.006), (10.0, 20.0005)])
def test_streets_fill_the_opening_view(tmp_path, show, size, end):
    with show(grid(tmp_path, 41).route((10.0, 20.0), end).map(), size) as page:
        for strip in [(0, 0, 0.05, 1), (0.95, 0, 1, 1), (0, 0, 1, 0.05), (0, 0.95, 1, 1)]:
            assert painted_share(page, ".sr-streets", strip) > 0.01


def test_legs_and_stand_ins_are_in_the_panel(sample, show):
    stand_in = Place(60.17, 24.945, "Somewhere 3", "street", note="No. 3 is not on the map.")
    route = sample.route(START, stand_in, START)
    with show(route.map()) as page:
        legs = [
            f"{format_duration(leg.duration_s)} · {format_distance(leg.distance_m)}" for leg in route.legs
        ]
        assert page.locator(".sr-leg").all_inner_texts() == legs
        assert stand_in.note in page.locator(".sr-stops li").nth(1).inner_text()
        assert page.locator(".sr-badges").all_text_contents() == ["AC", "B"]


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_steps_fold_and_a_click_shows_the_place(sample, show, size):
    route = sample.route(START, END)
    with show(route.map(), size) as page:
        assert page.locator(".sr-step").first.is_visible() == (size == DESKTOP)
        if size == PHONE:
            page.locator(".sr-steps summary").click()
        assert page.locator(".sr-instruction").all_inner_texts() == [step.instruction for step in route.steps]
        page.locator(".sr-step").nth(-2).click()
        page.wait_for_function(f"{THE_MAP}.getZoom() === 17 && !{THE_MAP}._animatingZoom")
        assert_in_view(page, ".sr-step-mark")
        page.locator(".sr-steps summary").click()
        page.locator(".sr-step-mark").wait_for(state="detached")
        assert not page.locator(".sr-step").first.is_visible()


def test_a_routes_notes_are_in_the_panel(tmp_path, show):
    drawing = Drawing("a b c 1 d", ways={"abc": "", "cd": "access=private"})
    route = drawing.route(drawing.open(tmp_path), "a1")
    with show(route.map()) as page:
        assert page.locator(".sr-notes li").all_inner_texts() == list(route.notes) != []


def test_a_route_of_no_length_has_a_map(sample, show):
    with show(sample.route(START, START).map()) as page:
        assert page.locator(".sr-totals p").inner_text() == "0 m by car in light traffic"
        assert page.evaluate(f"{THE_MAP}.getZoom()") == 17
        assert_in_view(page, ".sr-badges")


def test_hostile_names_stay_text(tmp_path, show):
    drawing = Drawing("a1     2b", ways={"ab": {"name": HOSTILE}})
    start = Place(*drawing.points["1"], HOSTILE, "house", note=HOSTILE)
    route = drawing.open(tmp_path).route(start, drawing.points["2"])
    with show(route.map()) as page:
        assert page.title() == f"{HOSTILE} to {HOSTILE}"
        assert page.locator(".sr-name, .sr-stop-note, .sr-label").all_text_contents() == [HOSTILE] * 5
        assert HOSTILE in page.locator(".sr-instruction").first.text_content()
        assert page.locator("img").count() == 0
    with show(route.map(route.map())) as page:
        assert page.locator(".sr-label small").all_text_contents() == [HOSTILE]


def test_a_route_over_the_antimeridian_is_drawn_the_short_way(tmp_path, show):
    islands = grid(tmp_path, 21, middle=(-16.8, 180.0))
    west, east = (-16.8, 179.995), (-16.796, -179.995)
    with show(islands.route(east, west).map(islands.route(west, east).map())) as page:
        assert page.evaluate(f"{THE_MAP}.getZoom()") > 15
        assert_in_view(page, ".sr-route, .sr-badges")
        assert painted_share(page, ".sr-streets", (0, 0, 0.3, 1)) > 0.02
        assert painted_share(page, ".sr-streets", (0.7, 0, 1, 1)) > 0.02


def own_map(**options):
    """Return a user's map, which loads Leaflet from a file of its own."""
    users = folium.Map(tiles=None, **options)
    users.default_js = [("leaflet", (LEAFLET / "leaflet.js").as_uri())]
    users.default_css = [("leaflet_css", (LEAFLET / "leaflet.css").as_uri())]
    return users


def test_several_routes_go_onto_a_users_map(sample, show):
    users = own_map()
    assert sample.route(START, END).map(users) is users
    sample.route((60.172, 24.94), (60.166, 24.951)).map(users)
    with show(users, allow=LEAFLET.as_uri()) as page:
        assert len({line.get_attribute("stroke") for line in page.locator(".sr-route").all()}) == 2
        assert page.locator(".sr-panel, .sr-streets").count() == 0
        assert page.evaluate(f"{THE_MAP}.getZoom()") >= 14
        assert_in_view(page, ".sr-route, .sr-badges")


def test_a_users_own_view_is_kept(sample, show):
    users = sample.route(START, END).map(own_map(location=(60.2, 24.9), zoom_start=11))
    with show(users, allow=LEAFLET.as_uri()) as page:
        assert page.evaluate(f"{THE_MAP}.getZoom()") == 11


def test_a_users_markers_and_popups_work_offline(sample, show):
    page_map = sample.route(START, END).map()
    folium.Marker((60.17, 24.945), popup="Depot", icon=folium.Icon(color="red")).add_to(page_map)
    folium.LayerControl().add_to(page_map)
    with show(page_map) as page:
        page.locator("img.leaflet-marker-icon").click()
        assert page.locator(".leaflet-popup-content").inner_text().strip() == "Depot"


def test_a_notebook_that_shows_the_map_late_still_frames_the_route(sample, browser, tmp_path):
    cell = sample.route(START, END).map()._repr_html_()
    (tmp_path / "notebook.html").write_text(
        f'<meta charset="utf-8"><main hidden>{cell}</main>', encoding="utf-8"
    )
    with opened(browser, tmp_path / "notebook.html") as page:
        page.evaluate("document.querySelector('main').hidden = false")
        frame = page.frames[1]
        frame.wait_for_function(f"{THE_MAP}.getZoom() > 14")
        assert frame.locator(".sr-label:visible").count() == 2


def test_tiles_are_fetched_only_when_asked_for(sample, show):
    requested = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write((LEAFLET / "images" / "layers.png").read_bytes())

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        try:
            with show(sample.route(START, END).map(tiles=address + "{z}/{x}/{y}.png"), allow=address) as page:
                page.locator(".leaflet-tile-loaded").first.wait_for()
                assert "Tiles: 127.0.0.1" in page.locator(".leaflet-control-attribution").inner_text()
        finally:
            server.shutdown()
    assert requested and all(path.startswith("/15/") for path in requested)


@pytest.mark.parametrize("tiles", ["no such tiles", True])
def test_unknown_tiles_are_named_in_the_error(sample, tiles):
    with pytest.raises(InputError, match=str(tiles)):
        sample.route(START, END).map(tiles=tiles)


def test_foliums_own_save_writes_the_same_page_with_leaflets_licence(sample):
    page_map, saved = sample.route(START, END).map(), io.BytesIO()
    page_map.save(saved, close_file=False)
    assert saved.getvalue().decode() == html_of(page_map)
    assert "BSD 2-Clause License" in html_of(page_map)


def test_minor_streets_far_from_the_route_are_dropped_first(tmp_path):
    network = grid(tmp_path, 41)._engine.network
    middle_row = np.array([(10.0, 19.96), (10.0, 20.04)])
    assert not backdrop(network, middle_row, middle_row)["thinned"]
    thinned = backdrop(network, middle_row, middle_row, budget_bytes=8_000)
    assert thinned["thinned"]
    assert {"Street 0", "Street 19", "Street 21", "Street 40"} <= set(thinned["names"])
    assert not {"Street 1", "Street 39"} & set(thinned["names"])


def test_a_closure_outside_the_window_has_its_own_streets_around_it(tmp_path):
    city, corner = grid(tmp_path, 41), np.array([(9.965, 19.965), (9.966, 19.965)])
    assert "Street 38" not in backdrop(city._engine.network, corner, corner)["names"]
    assert "Street 38" in backdrop(city.scenario(closed="Street 39")._engine.network, corner, corner)["names"]


def test_a_backdrop_reads_far_streets_only_while_it_has_room(tmp_path, monkeypatch):
    network, middle_row = grid(tmp_path, 41)._engine.network, np.array([(10.0, 19.96), (10.0, 20.04)])
    whole, read, edges_in = backdrop(network, middle_row, middle_row), set(), type(network).edges_in

    def noting(*arguments):
        edges = edges_in(*arguments)
        read.update(edges.tolist())
        return edges

    monkeypatch.setattr("router.output.backdrop.FIRST_CORRIDOR_PX", 500)
    monkeypatch.setattr(type(network), "edges_in", noting)
    thinned = backdrop(network, middle_row, middle_row, budget_bytes=4_000)
    assert thinned["thinned"] and {"Street 0", "Street 19", "Street 40"} <= set(thinned["names"])
    assert len(read) < len(network.streets.edges) / 3
    assert backdrop(network, middle_row, middle_row) == whole


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_a_comparison_opens_on_dijkstra_and_alt(sample, show, size):
    comparison = sample.compare(START, END)
    with show(comparison.map(), size) as page:
        rows = [row.locator("td").all_inner_texts()[:3] for row in page.locator("tbody tr").all()]
        assert rows == [
            [PLAIN_NAMES[row.algorithm], f"{row.cost:,}", f"{row.settled:,}"] for row in comparison.rows
        ]
        assert page.locator("tbody label:has(:checked)").all_inner_texts() == [
            "Dijkstra",
            "A* with landmarks",
        ]
        ball, cone = (painted_share(page, f".sr-search >> nth={index}") for index in (0, 1))
        assert ball > 2 * cone > 0
        assert page.locator(".leaflet-marker-icon.sr-landmark").count() == len(comparison.landmarks)
        page.get_by_text("Show all").click()
        assert_in_view(page, ".leaflet-marker-icon.sr-landmark, .sr-route")


def test_each_algorithm_has_a_layer_to_switch(sample, show):
    with show(sample.compare(START, END).map()) as page:
        for name in ("Dijkstra", "A* with landmarks"):
            page.get_by_label(name, exact=True).uncheck()
        for name in map(PLAIN_NAMES.get, ALGORITHMS):
            page.get_by_label(name, exact=True).check()
            assert painted_share(page, ".sr-search") > 0
            page.get_by_label(name, exact=True).uncheck()
        assert page.locator(".sr-search").count() == 0


def test_a_comparison_with_nothing_explored_and_no_landmarks_has_a_map(sample, show):
    same = sample.compare(START, START)
    with show(Comparison(same.route, same.rows, np.empty((0, 2))).map()) as page:
        assert page.locator("tbody tr").count() == len(ALGORITHMS)
        assert page.locator(".sr-landmark").count() == 0
