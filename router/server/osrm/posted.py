"""A request that is posted as JSON. It is rewritten as the texts of a URL, so that both are read alike."""

from typing import Any
from urllib.parse import urlencode

import orjson
from starlette.requests import ClientDisconnect, Request

from router.server import limits, options
from router.server.query import Choices, Option
from router.server.replies import Refusal


async def coordinates_and_query(request: Request, service: str) -> tuple[str, bytes]:
    """Return the coordinates and the query string of the GET request that asks for the same."""
    if request.path_params.get("coordinates") or request.scope["query_string"]:
        raise Refusal("InvalidUrl", "A POST has its coordinates and options in its body, and not in its URL.")
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal("InvalidContentType", "A POST needs the header Content-Type: application/json.")
    members = await _members(request)
    coordinates = _coordinates_text(members.pop("coordinates", None))
    if members.pop("format", "json") != "json":
        raise Refusal("NotImplemented", "The only format is json.")
    if service == "table" and members.get(options.TABLES.name) is True:
        members[options.TABLES.name] = list(options.TABLES.values)
    known = {option.name: option for option in options.SERVICES[service].options}
    texts = {
        name: _text(known.get(name), value) for name, value in members.items() if value not in (None, [])
    }
    return coordinates, urlencode(texts).encode()


async def _members(request: Request) -> dict[str, Any]:
    body = bytearray()
    try:
        async for piece in request.stream():
            body += piece
            if len(body) > limits.BODY_BYTES:
                raise Refusal("TooBig", f"A request's body may have {limits.BODY_BYTES:,} bytes.")
        members = orjson.loads(body)
    except (orjson.JSONDecodeError, ClientDisconnect) as error:
        raise Refusal("InvalidQuery", f"The body is not valid JSON: {error}.") from None
    if not isinstance(members, dict):
        raise Refusal("InvalidQuery", "The body must be a JSON object.")
    return members


def _coordinates_text(coordinates: Any) -> str:
    if isinstance(coordinates, str):
        return coordinates
    if not (coordinates and isinstance(coordinates, list) and all(map(_is_pair, coordinates))):
        raise Refusal("InvalidQuery", 'The body needs coordinates: [[lon, lat], …], or "polyline(…)".')
    return ";".join([f"{lon},{lat}" for lon, lat in coordinates])


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and {*map(type, value)} <= {int, float}


def _text(option: Option[Any] | None, value: Any) -> str:
    """Return an option's value as a URL has it: choices are joined by commas, other lists by semicolons."""
    if not isinstance(value, list):
        return _word(value)
    separator = "," if isinstance(option, Choices) else ";"
    return separator.join(",".join(map(_word, each)) if _is_pair(each) else _word(each) for each in value)


def _word(value: Any) -> str:
    if isinstance(value, list | dict):
        raise Refusal("InvalidQuery", "An option is a value or a list of values. A bearing is two numbers.")
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)
