"""Drawing a `Page` as a folium.Map that needs nothing from the network.

Folium runs Jinja over what its own elements produce, so names never pass through them. They travel as JSON
in elements that are written out verbatim, and the scripts show them with textContent.

Importing folium is slow, so this module is loaded only when a map is asked for.
"""

import base64
import html
import json
import re
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import folium
from branca.element import Element, Figure, MacroElement

from router.core.errors import InputError
from router.core.text import one_line
from router.core.units import METRIC, asked_units
from router.output.geojson import OSM_CREDIT
from router.output.page import ASSETS, LEAFLET, MAX_ZOOM, ROUTE_ASSETS, Page


def draw(page: Page, tiles: Any = None) -> folium.Map:
    """Return a new map on which the page's script draws its data."""
    drawn = blank_map(page.title, page.units)
    if tiles:
        drawn.add_child(tile_layer(tiles))
    add_call(drawn, page.function, page.data, page.assets, page.plain)
    return drawn


def add_route(onto: Any, route_data: dict[str, Any], tiles: Any = None) -> folium.Map:
    """Add a route's line and stops to a map that the user made, and return that map."""
    if not isinstance(onto, folium.Map):
        raise InputError(f"A route can be added to a folium.Map, not to a {type(onto).__name__}.")
    if tiles:
        onto.add_child(tile_layer(tiles))
    has_own_view = list(onto.location) != [0, 0]  # folium puts a map with no location there
    add_call(onto, "addRoute", {"route": route_data, "fit": not has_own_view}, ROUTE_ASSETS)
    return onto


class _Verbatim(Element):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def render(self, **kwargs: Any) -> str:
        return self.text


class _Addition(MacroElement):
    """Adds to the page that its map ends up in. A page takes each name in `head` only once."""

    def __init__(self, head: dict[str, str], script: str = "", body: str = "") -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.head = head
        self.script = script
        self.body = body

    def render(self, **kwargs: Any) -> None:  # type: ignore[override]
        figure = self.get_root()
        assert isinstance(figure, Figure)
        for name, text in self.head.items():
            figure.header.add_child(_Verbatim(text), name=f"street_router_{name}")
        figure.html.add_child(_Verbatim(self.body), name=self.get_name())
        figure.script.add_child(_Verbatim(self.script), name=self.get_name())


def blank_map(title: str, units: str | None = None) -> folium.Map:
    """Return a map with Leaflet inlined, and none of the files that folium would fetch.

    The `units` are those of its scale bar.
    """
    # It has no location: the scripts fit the view, as only they know the size of the window.
    page = folium.Map(tiles=None, zoom_control=False, font_size="14px", zoom_snap=0.25)
    page.options["max_zoom"] = MAX_ZOOM
    page.options["units"] = units or asked_units() or METRIC
    page.default_js = []
    page.default_css = []
    page.glyphicons_css = ""
    head = {
        "title": f"<title>{escaped(title)}</title>",
        "icon": '<link rel="icon" href="data:,">',  # or a browser asks the server for one
        "leaflet": _leaflet(),
        "stand_ins": _asset("stand_ins.js"),
    }
    page.add_child(_Addition(head, body=plain_heading(title)))
    return page


def add_call(
    page: folium.Map,
    function: str,
    data: dict[str, Any],
    assets: Sequence[str],
    plain: dict[str, Any] | None = None,
) -> None:
    """Make the page load these of the ASSETS, then call StreetRouter.function(map, data).

    Without scripts, a page of our own shows the words in `data`, or in `plain` if that is given.
    """
    head = {name: _asset(name) for name in ("base.js", *assets)}
    script = f"StreetRouter.{function}({page.get_name()}, {script_json(data)});"
    is_our_own = "units" in page.options
    page.add_child(_Addition(head, script, plain_body(plain or data) if is_our_own else ""))


def script_json(data: Any) -> str:
    """Return JSON that cannot end its <script>, nor open a tag of Jinja if the page is used as a template."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    for character in "<>&":
        text = text.replace(character, f"\\u{ord(character):04x}")
    # Outside a string, a brace is followed by a quote or a closing brace; so this only matches inside one.
    return re.sub(r"\{(?=[{%#])", r"\\u007b", text)


def html_of(page: folium.Map) -> str:
    return page.get_root().render()


@cache
def _asset(name: str) -> str:
    tag = "style" if name.endswith(".css") else "script"
    return f"<{tag}>\n{ASSETS[name].read_text(encoding='utf-8')}</{tag}>"


@cache
def _leaflet() -> str:
    licence, css, script = (
        (LEAFLET / name).read_text(encoding="utf-8") for name in ("LICENSE", "leaflet.css", "leaflet.js")
    )
    css = re.sub(r"url\(images/([\w.-]+)\)", lambda found: f"url({_image_url(found[1])})", css)
    script = script.partition("//# sourceMappingURL")[0]
    images = {"iconUrl": "marker-icon", "iconRetinaUrl": "marker-icon-2x", "shadowUrl": "marker-shadow"}
    marker = {option: _image_url(f"{name}.png") for option, name in images.items()} | {"imagePath": ""}
    script += f'L.Icon.Default.imagePath = "";\nL.Icon.Default.mergeOptions({json.dumps(marker)});'
    return f"<!-- Leaflet\n\n{licence}-->\n<style>\n{css}</style>\n<script>\n{script}\n</script>"


def _image_url(name: str) -> str:
    return "data:image/png;base64," + base64.b64encode((LEAFLET / "images" / name).read_bytes()).decode()


def tile_layer(tiles: Any) -> folium.TileLayer:
    """Return a layer for a provider or its name, a URL with {z}, {x} and {y}, or a layer itself.

    Tiles cover the page's own streets, which still show wherever a tile fails to load.
    """
    if isinstance(tiles, folium.TileLayer):
        return tiles
    try:
        # Folium knows each provider's credit, and insists on being given one for a URL.
        is_url = isinstance(tiles, str) and "{x}" in tiles
        host = (urlsplit(tiles).hostname or "local files").removeprefix("{s}.") if is_url else None
        return folium.TileLayer(tiles, attr=host and f"Tiles: {html.escape(host)}", max_zoom=MAX_ZOOM)
    except (ValueError, AttributeError) as error:
        raise InputError(
            f'Cannot use the tiles {tiles!r}. Give a provider\'s name such as "OpenStreetMap", a URL with '
            "{z}, {x} and {y}, or a folium.TileLayer (which takes a provider's key)."
        ) from error


# Where scripts do not run, as in a mail program's preview, a page shows its data as text. Each dict of the
# data makes one line of its WORDS. Its SENTENCES, its notes and the dicts and lists inside it follow below.

WORDS = (
    *("heading", "mark", "name", "label", "title", "address", "instruction", "value", "time", "duration"),
    *("distance", "size", "totals", "travel"),
)
SENTENCES = ("way", "summary", "note", "problem")
DRAWN_ONLY = ("streets", "legs")
HEADINGS = {"steps": "Directions", "origins": "Origins", "destinations": "Destinations"}
STYLE = """<style>
.folium-map { display: none }
body { height: auto !important }
.sr-plain { max-width: 44em; margin: 0 auto; padding: 0 1em; font: 15px/1.5 system-ui, sans-serif;
  overflow-wrap: anywhere }
.sr-plain li p { margin: 0.2em 0 }
</style>"""


def plain_heading(title: str) -> str:
    notice = f"The map needs a browser that runs JavaScript. {OSM_CREDIT}."
    return _without_scripts(f"{STYLE}<h1>{escaped(title)}</h1><p><small>{notice}</small></p>")


def plain_body(data: dict[str, Any]) -> str:
    return _without_scripts(_outline(data))


def _without_scripts(markup: str) -> str:
    return f'<noscript><div class="sr-plain">{markup}</div></noscript>'


def _outline(data: dict[str, Any]) -> str:
    def texts(names: tuple[str, ...]) -> list[str]:
        return [text for name in names if isinstance(text := data.get(name), str) and text]

    parts = [f"<p>{escaped(line)}</p>" for line in (" · ".join(texts(WORDS)), *texts(SENTENCES)) if line]
    parts += [f"<p><em>{escaped(note)}</em></p>" for note in data.get("notes") or ()]
    if data.get("total", 0) > len(data.get("rows", ())):
        parts.append(f"<p>The first {len(data['rows']):,} of {data['total']:,}.</p>")
    for name, value in data.items():
        if name in DRAWN_ONLY:
            continue
        if isinstance(value, dict):
            parts.append(_outline(value))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            rows = "".join(f"<li>{row}</li>" for row in map(_outline, value) if row)
            tag = "ul" if "mark" in value[0] else "ol"
            heading = f"<h2>{HEADINGS[name]}</h2>" if name in HEADINGS else ""
            parts.append(rows and f"{heading}<{tag}>{rows}</{tag}>")
    return "".join(parts)


def escaped(text: str) -> str:
    """Return text as HTML. Braces are escaped too, in case the page is used as a Jinja template."""
    return html.escape(one_line(text)).replace("{", "&#123;")
