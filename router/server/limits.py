"""How much one request may ask for, and how much the server holds on to."""

from router.server.replies import Refusal

REQUEST_BYTES = 64_000  # the URL and headers together; the HTTP parser reads no URL past 65,535
BODY_BYTES = 1_000_000
COORDINATES = {"route": 500, "table": 2000, "nearest": 1, "trip": 100, "match": 2000}
TABLE_CELLS = 1_000_000
NEAREST = 100
ALTERNATIVES = 3
ISOCHRONES = 6
MINUTES = 10_000
KEPT_SCENARIOS = 3  # maps without some kinds of road, for the option exclude
STALLED_S = 10  # how long a client may take over a request, or leave a reply unread


def at_most(limit: int, count: float, what: str) -> None:
    if count > limit:
        raise Refusal("TooBig", f"A request may have {limit:,} {what}, and this has {count:,.10g}.")
