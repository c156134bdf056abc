"""Commands about addresses."""

import dataclasses
import os
from pathlib import Path
from typing import Annotated

from typer import Argument

from router.cli.options import (
    AddressColumn,
    Encoding,
    Json,
    LatColumn,
    LonColumn,
    MapOptions,
    output_option,
    with_map_options,
)
from router.cli.output import say, say_json
from router.cli.sheets import say_summary
from router.core.errors import InputError


@with_map_options
def geocode(
    streets: MapOptions,
    text: Annotated[
        str, Argument(metavar="TEXT|FILE", help='An address, "lat, lon", or a file with one in each row.')
    ],
    output: Annotated[Path | None, output_option(".csv, .xlsx, .parquet, .geojson or .gpkg")] = None,
    address: AddressColumn = None,
    lat: LatColumn = None,
    lon: LonColumn = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Find an address, the address nearest to a point, or every address of a spreadsheet."""
    from router.tables.reading import is_table

    if output:
        from router import sheets

        if not is_table(text) and not os.path.exists(text):
            raise InputError(f"There is no file {text}. Leave out -o to find a single address.")
        summary = sheets.geocode(
            streets.open, text, output, address=address, lat=lat, lon=lon, encoding=encoding
        )
        say_summary(summary, "Addresses", as_json, "found")
    elif is_table(text) or address or lat or lon:
        raise InputError("Say where to write the rows of a file, as in: router geocode in.csv -o found.csv")
    else:
        _say_place(streets, text, as_json)


def _say_place(streets: MapOptions, text: str, as_json: bool) -> None:
    from router.geocode.locating import locate

    city = streets.open()
    lat, lon, place = locate(text, city.geocode)
    place = place or city.reverse((lat, lon))
    if as_json:
        say_json(dataclasses.asdict(place))
    else:
        note = f" ({place.note})" if place.note else ""
        say(place.label + note, f"{place.lat:.6f}, {place.lon:.6f} ({place.precision})")
