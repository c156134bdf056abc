"""The page and what it loads. Each file has a route of its own, so no request can name another."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from router.render.page import ASSETS, LEAFLET, PAGE_ASSETS

OWN = Path(__file__).parent / "assets"
SHARED = (*PAGE_ASSETS, "base.js", "compare.css", "legend.css")  # with the saved maps
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def file_routes() -> list[Route]:
    files = {"/": OWN / "index.html"}
    files |= {f"/static/leaflet/{name}": LEAFLET / name for name in ("leaflet.css", "leaflet.js")}
    files |= {f"/static/maps/{name}": ASSETS[name] for name in SHARED}
    files |= {
        f"/static/planner/{file.name}": file for file in OWN.iterdir() if file.suffix in (".css", ".js")
    }
    return [_file_route(path, file) for path, file in files.items()]


def _file_route(path: str, file: Path) -> Route:
    content = file.read_bytes()

    async def get_file(request: Request) -> Response:
        # A script kept from another version would misread this one's replies.
        return Response(content, headers={"Cache-Control": "no-cache"}, media_type=MEDIA_TYPES[file.suffix])

    return Route(path, get_file)
