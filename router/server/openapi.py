"""The OpenAPI description, and Swagger UI to browse it without the internet."""

from typing import Any

from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Route
from swagger_ui_bundle import swagger_ui_path

import router
from router.graph.streets import WELL_CONNECTED, Streets
from router.server import limits
from router.server.options import OPTIONS
from router.server.replies import json_reply
from router.server.site import Site

# What each service does, and the keys of its reply.
SERVICES = {
    "route": ("The best route through the coordinates", "code routes[] waypoints[]"),
    "table": (
        "Durations and distances of the best routes",
        "code durations[] distances[] sources[] destinations[]",
    ),
    "nearest": ("The nearest streets", "code waypoints[]"),
    "trip": ("The route through the coordinates in their best order", "code trips[] waypoints[]"),
    "geocode": ("Find an address in the map's own data", "places[]"),
    "isochrone": ("What lies within some minutes, as GeoJSON", "type attribution features[]"),
    "health": ("The version, and each profile's south, west, north and east", "status version profiles{}"),
}
ERROR = "code message suggestions[] candidates[]"
REQUIRED = ("q", "origin")
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>router API</title><link rel="icon" href="data:,"><link rel="stylesheet" href="docs/swagger-ui.css">
<div id="api"></div><script src="docs/swagger-ui-bundle.js"></script><script src="docs/start.js"></script>
"""
START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#api", validatorUrl: null, tryItOutEnabled: true});'


def routes(site: Site) -> list[BaseRoute]:
    replies = {
        "/openapi.json": json_reply(description(site)),
        "/docs": HTMLResponse(PAGE),
        "/docs/start.js": Response(START, media_type="text/javascript"),
    }
    for name in ("swagger-ui.css", "swagger-ui-bundle.js"):
        replies[f"/docs/{name}"] = FileResponse(swagger_ui_path / name)
    return [Route(path, reply, methods=["GET"]) for path, reply in replies.items()]


def description(site: Site) -> dict[str, Any]:
    paths = {}
    for service, (summary, keys) in SERVICES.items():
        path = f"/{service}"
        parameters = [_parameter(name, "query", text) for name, text in OPTIONS[service].items()]
        if most := limits.COORDINATES.get(service):
            path += "/v1/{profile}/{coordinates}"
            example = _example_coordinates(site.city(None).engine.network.streets, min(most, 2))
            text = f"`lon,lat;lon,lat`, `polyline(…)` or `polyline6(…)`; at most {most:,}."
            parameters[:0] = [
                _parameter("profile", "path", "How to travel.", enum=list(site.cities)),
                _parameter("coordinates", "path", text, example=example),
            ]
        responses = {"200": _response("The answer.", keys), "400": _response("Why there is none.", ERROR)}
        paths[path] = {"get": {"summary": summary, "parameters": parameters, "responses": responses}}
    about = "Routes, tables, nearest and trips follow OSRM's HTTP API v1. Units are metres and seconds."
    info = {"title": "router", "version": router.__version__, "description": about}
    return {"openapi": "3.0.3", "info": info, "servers": [{"url": "."}], "paths": paths}


def _parameter(name: str, place: str, text: str, **schema: Any) -> dict[str, Any]:
    return {
        "name": name,
        "in": place,
        "description": text,
        "required": place == "path" or name in REQUIRED,
        "schema": {"type": "string", **schema},
    }


def _response(text: str, keys: str) -> dict[str, Any]:
    kinds = {"[]": {"type": "array", "items": {}}, "{}": {"type": "object"}}
    properties = {key.rstrip("[]{}"): kinds.get(key[-2:], {"type": "string"}) for key in keys.split()}
    schema = {"type": "object", "properties": properties}
    return {"description": text, "content": {"application/json": {"schema": schema}}}


def _example_coordinates(streets: Streets, count: int) -> str:
    connected = streets.edges[streets.edges["flags"] & WELL_CONNECTED > 0]
    points = connected["first_point"][[len(connected) * (index + 1) // 3 for index in range(count)]]
    return ";".join(f"{lon:.5f},{lat:.5f}" for lat, lon in streets.coordinates(points))
