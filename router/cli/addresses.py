"""Commands about addresses."""

import dataclasses
from typing import Annotated

from typer import Argument

from router.cli.options import Json, MapOptions, with_map_options
from router.cli.output import say, say_json


@with_map_options
def geocode(
    streets: MapOptions,
    text: Annotated[str, Argument(metavar="TEXT", help='An address, or "lat, lon".')],
    as_json: Json = False,
) -> None:
    """Find an address, or the address nearest to a point."""
    from router.geocode.locating import locate

    city = streets.open()
    lat, lon, place = locate(text, city.geocode)
    place = place or city.reverse((lat, lon))
    if as_json:
        say_json(dataclasses.asdict(place))
    else:
        note = f" ({place.note})" if place.note else ""
        say(place.label + note, f"{place.lat:.6f}, {place.lon:.6f} ({place.precision})")
