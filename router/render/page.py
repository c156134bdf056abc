"""A folium.Map that needs nothing from the network, and a safe way to hand data to its scripts.

Folium runs Jinja over what its own elements produce, so names never pass through them. They travel as JSON
in elements that are written out verbatim, and the scripts show them with textContent.
"""

import base64
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import folium
from branca.element import Element, Figure, MacroElement

from router.core.units import METRIC, asked_units
from router.render.plain import escaped, plain_body, plain_heading

# A feature keeps its scripts and styles in its own assets/. Pages ask for them by name, so no two share one.
ASSETS = {path.name: path for path in Path(__file__).parents[1].glob("*/assets/*")}
LEAFLET = Path(__file__).parent / "vendor" / "leaflet"
MAX_ZOOM = 19

ROUTE_ASSETS = ("route.css", "lines.js", "view.js", "stops.js", "route.js")
STEP_ASSETS = ("steps.css", "steps.js")
PAGE_ASSETS = (
    *ROUTE_ASSETS,
    "page.css",
    "canvas.js",
    "land.js",
    "streets.js",
    "street_names.js",
    "panel.js",
    *STEP_ASSETS,
    "heights.css",
    "heights.js",
    "closures.js",
    "print.css",
    "print.js",
    "page.js",
)
TRAVEL = {
    "car": "by car",
    "bike": "by bike",
    "foot": "on foot",
    "lorry": "by lorry",
    "wheelchair": "by wheelchair",
}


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
    page.default_js, page.default_css, page.glyphicons_css = [], [], ""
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
    # Outside a string, a brace is followed by a quote or a closing brace; so these only match inside one.
    return re.sub(r"[<>&]|\{(?=[{%#])", lambda found: f"\\u{ord(found[0]):04x}", text)


def page_html(page: folium.Map) -> str:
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
