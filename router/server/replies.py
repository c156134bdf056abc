"""JSON replies, and refusals in OSRM's shape."""

from typing import Any

import orjson
from starlette.responses import Response

from router.core.errors import (
    AddressNotFoundError,
    AmbiguousAddressError,
    BehindObstacleError,
    MapFileError,
    MissingExtraError,
    NoRouteError,
    OutsideMapError,
    RouterError,
)

CODES = {
    AddressNotFoundError: "AddressNotFound",
    AmbiguousAddressError: "AmbiguousAddress",
    BehindObstacleError: "NoRoute",
    MapFileError: "Unavailable",
    MissingExtraError: "NotImplemented",
    NoRouteError: "NoRoute",
    OutsideMapError: "NoSegment",
}
# Any other refusal has the status 400, as in OSRM.
STATUSES = {
    "InvalidMethod": 405,
    "InvalidContentType": 415,
    "InternalError": 500,
    "Stopping": 503,
    "Unavailable": 503,
}


class Refusal(RouterError):
    """A request that cannot be answered, with one of OSRM's codes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def at_most(limit: int, count: float, what: str) -> None:
    """Refuse a request that asks for more than a limit."""
    if count > limit:
        raise Refusal("TooBig", f"A request may have {limit:,} {what}, and this has {count:,.10g}.")


def to_json(content: Any) -> bytes:
    """Return content as JSON. It may hold numpy arrays. Infinity and NaN become null."""
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def json_reply(content: Any, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")


def error_reply(error: RouterError, status: int | None = None) -> Response:
    code = error.code if isinstance(error, Refusal) else CODES.get(type(error), "InvalidValue")
    details = {name: getattr(error, name) for name in ("suggestions", "candidates") if hasattr(error, name)}
    return json_reply({"code": code, "message": str(error), **details}, status or STATUSES.get(code, 400))
