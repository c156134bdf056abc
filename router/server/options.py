"""Each service's options. Requests are checked against this table, and the OpenAPI page shows it."""

_PROFILE = {"profile": "Which of the profiles served; by default the first."}
_COMMON = {
    "radiuses": "How many metres away each coordinate's street may be, or `unlimited`; by default 1000.",
    "exclude": "Some of `toll`, `motorway` and `ferry`, joined by commas.",
    "skip_waypoints": "`true` leaves the snapped coordinates out of the reply.",
    "generate_hints": "`false` leaves out each waypoint's `hint`, which is always empty.",
    "hints": "Has no effect.",
    "bearings": "For each coordinate, the direction of travel and its range in degrees, like `90,20;`.",
    "approaches": "For each coordinate `unrestricted`, `curb` (on the vehicle's own side) or `opposite`.",
    "snapping": "Refused, unless it is `default`.",
}
_OUTPUT = {
    "steps": "`true` adds turn-by-turn directions.",
    "geometries": "`polyline` (the default), `polyline6` or `geojson`.",
    "overview": "`simplified` (the default), `full`, `false` or `by_legs`.",
    "annotations": "`true`, or some of `nodes`, `distance`, `duration`, `speed`, `weight` and `datasources`.",
}
OPTIONS = {
    "route": {
        "alternatives": "`true`, or how many other routes to look for between two coordinates.",
        **_OUTPUT,
        "continue_straight": "Turning round at a stop is barred (`true`), free (`false`) or paid for.",
        "waypoints": "Indices of the coordinates that end legs, like `0;2`. The rest are silent.",
        **_COMMON,
    },
    "table": {
        "sources": "Indices of coordinates, joined by semicolons, or `all` (the default).",
        "destinations": "As `sources`.",
        "annotations": "`duration` (the default), `distance` or `duration,distance`.",
        "fallback_speed": "Where there is no route, go as the crow flies at this many metres a second.",
        "fallback_coordinate": "From where the crow flies: `input` (the default) or `snapped`.",
        "scale_factor": "Multiplies the durations.",
        **_COMMON,
    },
    "nearest": {"number": "How many streets to list; by default 1.", **_COMMON},
    "trip": {
        "roundtrip": "`false` does not return to the start.",
        "source": "`any` (the default) or `first`.",
        "destination": "`any` (the default) or `last`.",
        **_OUTPUT,
        **_COMMON,
    },
    "geocode": {
        "q": "An address or a name; or `lat, lon`, for the nearest address.",
        "suggest": "`true` lists what unfinished text may mean.",
        **_PROFILE,
    },
    "isochrone": {
        "origin": "An address, or `lat, lon`.",
        "minutes": "Travel times, joined by commas; by default `5,10`.",
        "toward": "`true` counts the time to the origin, not from it.",
        **_PROFILE,
    },
    "health": {},
}
