"""HTTP in, JSON out: OSRM's API, the geocoder, isochrones and the planner page."""

from router.core.errors import require

for _module in ("starlette", "uvicorn", "httptools", "orjson", "swagger_ui_bundle"):
    require(_module, "server")

from router.server.app import create_app  # noqa: E402

__all__ = ["create_app"]
