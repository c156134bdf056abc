"""The OpenAPI description, and Swagger UI to browse it without the internet."""

from typing import Any

from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route
from swagger_ui_bundle import swagger_ui_path

import router
from router.graph.streets import WELL_CONNECTED, Streets
from router.server.options import MAX_COORDINATES, SERVICES
from router.server.query import Option
from router.server.replies import json_reply
from router.server.site import Site

REFUSAL: dict[str, type] = {"code": str, "message": str, "suggestions": list, "candidates": list}
SCHEMAS: dict[type, dict[str, Any]] = {
    str: {"type": "string"},
    list: {"type": "array", "items": {}},
    dict: {"type": "object"},
}
SAMPLED_EDGES = 200  # among which the examples are chosen
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>router API</title><link rel="icon" href="data:,"><link rel="stylesheet" href="docs/swagger-ui.css">
<div id="api"></div><script src="docs/swagger-ui-bundle.js"></script><script src="docs/start.js"></script>
"""
# Colouring a long reply, such as an isochrone, would freeze the page.
START = """SwaggerUIBundle({
  url: "openapi.json", dom_id: "#api", validatorUrl: null, tryItOutEnabled: true, syntaxHighlight: false,
});"""


def routes(site: Site) -> list[BaseRoute]:
    replies = {
        "/openapi.json": json_reply(description(site)),
        "/docs": HTMLResponse(PAGE),
        "/docs/": RedirectResponse("../docs"),
        "/docs/start.js": Response(START, media_type="text/javascript"),
    }
    for name in ("swagger-ui.css", "swagger-ui-bundle.js"):
        replies[f"/docs/{name}"] = FileResponse(swagger_ui_path / name)
    return [Route(path, reply, methods=["GET"]) for path, reply in replies.items()]


def description(site: Site) -> dict[str, Any]:
    paths = {}
    for name, service in SERVICES.items():
        path = f"/{name}"
        parameters = [_query_parameter(option) for option in service.options]
        if max_count := MAX_COORDINATES.get(name):
            path += "/v1/{profile}/{coordinates}"
            example = _example_coordinates(site.city(None)._engine.network.streets, min(max_count, 2))
            text = f"`lon,lat;lon,lat`, `polyline(…)` or `polyline6(…)`; at most {max_count:,}."
            parameters[:0] = [
                _path_parameter("profile", "How to travel.", enum=list(site.cities)),
                _path_parameter("coordinates", text, example=example),
            ]
        responses = {
            "200": _response("The answer.", service.reply),
            "400": _response("Why there is none.", REFUSAL),
        }
        paths[path] = {"get": {"summary": service.summary, "parameters": parameters, "responses": responses}}
        if max_count:
            points = [list(map(float, point.split(","))) for point in example.split(";")]
            post = {"summary": service.summary, "parameters": parameters[:1], "responses": responses}
            paths[f"/{name}/v1/{{profile}}"] = {"post": post | {"requestBody": _body(points)}}
    about = "The services under /v1/ follow OSRM's HTTP API. Units are metres and seconds."
    info = {"title": "router", "version": router.__version__, "description": about}
    return {"openapi": "3.0.3", "info": info, "servers": [{"url": "."}], "paths": paths}


def _path_parameter(name: str, about: str, **details: Any) -> dict[str, Any]:
    schema = {"type": "string", **details}
    return {"name": name, "in": "path", "description": about, "required": True, "schema": schema}


def _query_parameter(option: Option[Any]) -> dict[str, Any]:
    default = {"default": option.shown_default()} if option.default else {}
    return {
        "name": option.name,
        "in": "query",
        "description": option.about,
        "required": option.required,
        "explode": False,  # a list is joined by commas
        "schema": option.schema() | default,
    }


def _body(points: list[list[float]]) -> dict[str, Any]:
    about = (
        "`coordinates` as [lon, lat] pairs or a polyline, and any options of the GET, with arrays for lists."
    )
    content = {"schema": {"type": "object"}, "example": {"coordinates": points}}
    return {"description": about, "required": True, "content": {"application/json": content}}


def _response(text: str, keys: dict[str, type]) -> dict[str, Any]:
    properties = {key: SCHEMAS[kind] for key, kind in keys.items()}
    schema = {"type": "object", "properties": properties}
    return {"description": text, "content": {"application/json": {"schema": schema}}}


def _example_coordinates(streets: Streets, count: int) -> str:
    sampled = streets.edges[:: len(streets.edges) // SAMPLED_EDGES + 1]
    is_connected = sampled["flags"] & WELL_CONNECTED > 0
    connected = sampled[is_connected] if is_connected.any() else sampled
    points = connected["first_point"][[len(connected) * (index + 1) // 3 for index in range(count)]]
    return ";".join(f"{lon:.5f},{lat:.5f}" for lat, lon in streets.coordinates(points))
