"""Each service, with its options and limits. Requests are read by these, and OpenAPI shows them."""

from typing import Any, NamedTuple

from router.graph.info import AVOIDABLE
from router.server.query import (
    Choice,
    Choices,
    Count,
    Flag,
    ForEach,
    Indices,
    Numbers,
    Option,
    Positive,
    Query,
    Text,
)
from router.server.replies import at_most

# How much one request may ask for.
MAX_COORDINATES = {"route": 500, "table": 2000, "nearest": 1, "trip": 100, "match": 2000}
MAX_TABLE_CELLS = 1_000_000
MAX_NEAREST = 100
MAX_ALTERNATIVES = 3
MAX_ISOCHRONES = 6
MAX_MINUTES = 10_000

# All of OSRM's services take these.
RADIUSES = ForEach(
    "radiuses", "How many metres away each coordinate's street may be, or `unlimited`; by default 1000.", ""
)
EXCLUDE = Choices("exclude", "Kinds of road to avoid.", "", values=tuple(AVOIDABLE), code="InvalidValue")
SKIP_WAYPOINTS = Flag("skip_waypoints", "Leaves the snapped coordinates out of the reply.", "false")
GENERATE_HINTS = Flag("generate_hints", "Gives each waypoint a `hint`, which is always empty.", "true")
HINTS = Text("hints", "Has no effect.")
BEARINGS = ForEach(
    "bearings", "For each coordinate, the direction of travel and its range in degrees, like `90,20;`.", ""
)
APPROACHES = ForEach(
    "approaches", "For each coordinate `unrestricted`, `curb` (on the vehicle's own side) or `opposite`.", ""
)
SNAPPING = Choice("snapping", "`any` is refused.", "default", values=("default", "any"))
_COMMON = (RADIUSES, EXCLUDE, SKIP_WAYPOINTS, GENERATE_HINTS, HINTS, BEARINGS, APPROACHES, SNAPPING)

# These shape the routes in a reply.
SEGMENT_FACTS = ("nodes", "distance", "duration", "speed", "weight", "datasources")
STEPS = Flag("steps", "Adds turn-by-turn directions.", "false")
GEOMETRIES = Choice(
    "geometries", "How lines are written.", "polyline", values=("polyline", "polyline6", "geojson")
)
OVERVIEW = Choice(
    "overview", "The line of a whole route.", "simplified", values=("simplified", "full", "false", "by_legs")
)
ANNOTATIONS = Choices(
    "annotations",
    "What to tell of each segment; `true` is all.",
    "",
    values=("true", "false", *SEGMENT_FACTS),
)
_OUTPUT = (STEPS, GEOMETRIES, OVERVIEW, ANNOTATIONS)

ALTERNATIVES = Count(
    "alternatives",
    "`true`, or how many other routes to look for between two coordinates.",
    "false",
    words={"false": 0, "true": 1},
)
CONTINUE_STRAIGHT = Choice(
    "continue_straight",
    "Turning round at a stop is paid for, barred (`true`) or free (`false`).",
    "default",
    values=("default", "true", "false"),
)
WAYPOINTS = Indices(
    "waypoints", "Indices of the coordinates that end legs, like `0;2`. The rest are silent.", "all"
)

DEPART = Text("depart", "When to leave, like `08:30`, `Mon 08:30` or `2027-01-11T08:30`, or a Unix time.")
ARRIVE = Text("arrive", "When to arrive, instead.")

SOURCES = Indices("sources", "Indices of coordinates, joined by semicolons, or `all`.", "all")
DESTINATIONS = Indices("destinations", "As `sources`.", "all")
TABLES = Choices("annotations", "Which tables to give.", "duration", values=("duration", "distance"))
FALLBACK_SPEED = Positive(
    "fallback_speed", "Where there is no route, go as the crow flies at this many metres a second."
)
FALLBACK_COORDINATE = Choice(
    "fallback_coordinate", "From where the crow flies.", "input", values=("input", "snapped")
)
SCALE_FACTOR = Positive("scale_factor", "Multiplies the durations.", "1")

NUMBER = Count("number", "How many streets to list.", "1")

ROUNDTRIP = Flag("roundtrip", "Returns to the start.", "true")
SOURCE = Choice("source", "The coordinate at which to start.", "any", values=("any", "first"))
DESTINATION = Choice("destination", "The coordinate at which to end.", "any", values=("any", "last"))

TIMESTAMPS = ForEach("timestamps", "For each coordinate, its time in seconds.", "")
GAPS = Choice("gaps", "Whether a long silence ends a matching.", "split", values=("split", "ignore"))
TIDY = Flag("tidy", "Has no effect, since crowded coordinates do no harm.", "false")

PROFILE = Text("profile", "Which of the profiles served; by default the first.")
Q = Text("q", "An address or a name; or `lat, lon`, for the nearest address.", required=True)
SUGGEST = Flag("suggest", "Lists what unfinished text may mean.", "false")
ORIGIN = Text("origin", "An address, or `lat, lon`.", required=True)
MINUTES = Numbers("minutes", "Travel times, joined by commas.", "5,10")
TOWARD = Flag("toward", "Counts the time to the origin, not from it.", "false")


def isochrone_minutes(query: Query) -> list[float]:
    """Return a request's travel times, or refuse them if they are too many or too long."""
    minutes = query[MINUTES]
    at_most(MAX_ISOCHRONES, len(minutes), "values of minutes")
    at_most(MAX_MINUTES, max(minutes), "minutes")
    return minutes


class Service(NamedTuple):
    summary: str
    options: tuple[Option[Any], ...]
    reply: dict[str, type]  # the keys of its JSON, and their types


SERVICES = {
    "route": Service(
        summary="The best route through the coordinates",
        options=(ALTERNATIVES, *_OUTPUT, CONTINUE_STRAIGHT, WAYPOINTS, DEPART, ARRIVE, *_COMMON),
        reply={"code": str, "routes": list, "waypoints": list},
    ),
    "table": Service(
        summary="Durations and distances of the best routes",
        options=(
            SOURCES,
            DESTINATIONS,
            TABLES,
            FALLBACK_SPEED,
            FALLBACK_COORDINATE,
            SCALE_FACTOR,
            DEPART,
            *_COMMON,
        ),
        reply={"code": str, "durations": list, "distances": list, "sources": list, "destinations": list},
    ),
    "nearest": Service(
        summary="The nearest streets", options=(NUMBER, *_COMMON), reply={"code": str, "waypoints": list}
    ),
    "trip": Service(
        summary="The route through the coordinates in their best order",
        options=(ROUNDTRIP, SOURCE, DESTINATION, DEPART, *_OUTPUT, *_COMMON),
        reply={"code": str, "trips": list, "waypoints": list},
    ),
    "match": Service(
        summary="The streets that a GPS trace followed. `radiuses` are its accuracies, by default 5 m",
        options=(TIMESTAMPS, GAPS, TIDY, *_OUTPUT, WAYPOINTS, *_COMMON),
        reply={"code": str, "matchings": list, "tracepoints": list},
    ),
    "geocode": Service(
        summary="Find an address in the map's own data", options=(Q, SUGGEST, PROFILE), reply={"places": list}
    ),
    "isochrone": Service(
        summary="What lies within some minutes, as GeoJSON",
        options=(ORIGIN, MINUTES, TOWARD, DEPART, PROFILE),
        reply={"type": str, "attribution": str, "features": list},
    ),
    "health": Service(
        summary="The version, and each profile's south, west, north and east",
        options=(),
        reply={"status": str, "version": str, "profiles": dict},
    ),
}
