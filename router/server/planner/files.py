"""The page and what it loads. Each file has a route of its own, so no request can name another."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from router.render.page import ASSETS, LEAFLET

OWN = Path(__file__).parent / "assets"
FOLDERS = {
    "leaflet": (LEAFLET, "leaflet.css leaflet.js"),
    "maps": (
        ASSETS,
        "page.css route.css steps.css compare.css legend.css base.js lines.js canvas.js streets.js "
        "street_names.js view.js stops.js route.js panel.js steps.js page.js",
    ),
    "planner": (
        OWN,
        "planner.css main.js server.js trip.js world.js backdrop.js pins.js form.js address_box.js "
        "controls.js results.js problems.js route_view.js reach_view.js explored_view.js",
    ),
}
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def file_routes() -> list[Route]:
    files = {"/": OWN / "index.html"}
    for prefix, (folder, names) in FOLDERS.items():
        files |= {f"/static/{prefix}/{name}": folder / name for name in names.split()}
    return [_file_route(path, file) for path, file in files.items()]


def _file_route(path: str, file: Path) -> Route:
    content = file.read_bytes()

    async def get_file(request: Request) -> Response:
        # A script kept from another version would misread this one's replies.
        return Response(content, headers={"Cache-Control": "no-cache"}, media_type=MEDIA_TYPES[file.suffix])

    return Route(path, get_file)
