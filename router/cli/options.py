"""The options that commands share."""

import contextlib
import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperArgument, TyperGroup

import router
from router.core.errors import InputError
from router.core.files import refuse_overwriting
from router.core.language import in_language
from router.core.units import in_units

if TYPE_CHECKING:
    from router import Profile, Router

# For each option of a vehicle's size: its field, and its limit. A larger number is likely in another unit.
SIZES = {
    "height": ("height_m", 8),
    "width": ("width_m", 8),
    "length": ("length_m", 80),
    "weight": ("weight_t", 300),
    "axle-load": ("axle_load_t", 40),
}

From = Annotated[str, Argument(metavar="FROM", help='An address, or "lat, lon".')]
To = Annotated[str, Argument(metavar="TO", help='An address, or "lat, lon".')]
MapFile = Annotated[list[Path] | None, Argument(metavar="[FILE]...", help="The same as --network FILE.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Tiles = Annotated[str | None, Option(metavar="NAME", help="Online tiles for the map, such as OpenStreetMap.")]
Encoding = Annotated[str, Option(metavar="NAME", help="That of a CSV file, such as cp1252.")]
Threads = Annotated[int | None, Option(metavar="N", help="All cores by default.")]
Side = Annotated[
    Literal["any", "kerb"],
    Option(case_sensitive=False, help="kerb arrives with each stop on the vehicle's own side."),
]
Tags = Annotated[
    str, Option(metavar="KEYS", help="OSM tags to add as columns of the edges, such as surface,lit.")
]
FORMATS = "a .html map, .csv, .xlsx, .parquet, .geojson or .gpkg"
TRAVELLED_FORMATS = "a .html map, .gpx, .csv, .xlsx, .parquet, .geojson or .gpkg"


def output_option(formats: str) -> Any:
    return Option("--output", "-o", metavar="FILE", help=f"Save as {formats}.")


def column_option(name: str, holds: str) -> Any:
    return Option(name, metavar="COLUMN", help=f"The column of {holds}.", rich_help_panel="Columns")


AddressColumn = Annotated[str | None, column_option("--address", "addresses, or several: street,no,town")]
LatColumn = Annotated[str | None, column_option("--lat", "latitudes")]
LonColumn = Annotated[str | None, column_option("--lon", "longitudes")]
FromColumn = Annotated[str | None, column_option("--from", "start addresses, or several: street,no,town")]
FromLatColumn = Annotated[str | None, column_option("--from-lat", "start latitudes")]
FromLonColumn = Annotated[str | None, column_option("--from-lon", "start longitudes")]
ToColumn = Annotated[str | None, column_option("--to", "end addresses, or several")]
ToLatColumn = Annotated[str | None, column_option("--to-lat", "end latitudes")]
ToLonColumn = Annotated[str | None, column_option("--to-lon", "end longitudes")]


class PlainHelp(TyperGroup):
    """Commands whose help shows no Python types: Typer's `<bool>` makes a flag seem to take a value."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_types(self.get_params(ctx))
        super().format_help(ctx, formatter)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            _hide_types(command.get_params(ctx))
        return name, command, rest


def _hide_types(parameters: Iterable[Any]) -> None:
    for parameter in parameters:
        if isinstance(parameter, TyperArgument) or parameter.is_flag:
            parameter.display_type_rich = lambda ctx: None


def _streets_option(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Streets", **settings)


def _change_option(**settings: Any) -> Any:
    return Option(rich_help_panel="Scenario", **settings)


def _time_option(**settings: Any) -> Any:
    return Option(metavar="TIME", rich_help_panel="Time", **settings)


def _size_option(name: str, unit: str) -> Any:
    return Option(
        f"--{name}", metavar=unit, help=f"The vehicle's {name.replace('-', ' ')}.", rich_help_panel="Vehicle"
    )


@dataclass
class MapOptions:
    """The options that say which map to open and how to change it. Every command on a map has them."""

    network: Annotated[
        list[Path] | None,
        _streets_option(
            metavar="FILE", help="An OSM file or a prepared .router file. Several OSM files make one map."
        ),
    ] = None
    place: Annotated[
        str | None,
        _streets_option(metavar="NAME", help="A town or country, found by Nominatim and downloaded once."),
    ] = None
    sample: Annotated[bool, _streets_option("--sample", help="The bundled centre of Helsinki.")] = False
    profile: Annotated[
        str | None,
        _streets_option(
            metavar="NAME", help="car (the default), lorry, bike, ebike, cargo_bike, foot or wheelchair."
        ),
    ] = None
    metric: Annotated[
        str | None,
        _streets_option(metavar="NAME", help="time (the default), duration (plainly quickest) or distance."),
    ] = None
    within: Annotated[
        str | None,
        _streets_option(
            metavar="S,W,N,E", help="Use only this box of --network, or a GeoJSON file's polygons."
        ),
    ] = None
    elevation: Annotated[
        str | None,
        _streets_option(
            metavar="FILE",
            help="Heights: a GeoTIFF or SRTM file, a folder of them, or `download` for public tiles.",
        ),
    ] = None
    addresses: Annotated[
        Path | None,
        _streets_option(
            metavar="FILE", help="Your own houses, to find like the map's: street, number, lat and lon."
        ),
    ] = None
    online: Annotated[
        bool,
        _streets_option(
            "--online",
            help="Send addresses that the map lacks to Nominatim; with no streets, download those around the "
            "stops. Light use only: https://operations.osmfoundation.org/policies/nominatim/",
        ),
    ] = False
    refresh: Annotated[bool, _streets_option("--refresh", help="Download the streets again.")] = False

    units: Annotated[
        str | None,
        Option(metavar="NAME", help="metric or imperial, in text and maps. By default, the country's."),
    ] = None
    language: Annotated[
        str | None, Option(metavar="CODE", help="Of the directions: en, de, fr, es, it or pt.")
    ] = None

    height_m: Annotated[str | None, _size_option("height", "METRES")] = None
    width_m: Annotated[str | None, _size_option("width", "METRES")] = None
    length_m: Annotated[str | None, _size_option("length", "METRES")] = None
    weight_t: Annotated[str | None, _size_option("weight", "TONNES")] = None
    axle_load_t: Annotated[str | None, _size_option("axle-load", "TONNES")] = None

    avoid: Annotated[
        list[str] | None,
        _change_option(
            metavar="KIND", help="toll, ferry, motorway, steps, unpaved or tunnel; may be repeated."
        ),
    ] = None
    close: Annotated[
        list[str] | None,
        _change_option(
            metavar="WHAT",
            help="A street's name, a way's id, a box S,W,N,E or a GeoJSON file; may be repeated.",
        ),
    ] = None
    speeds: Annotated[Path | None, _change_option(metavar="FILE", help="A sheet of way ids and speeds.")] = (
        None
    )
    factors: Annotated[
        Path | None,
        _change_option(metavar="FILE", help="Multiply costs: a table of factor by edge_id, way_id or shape."),
    ] = None
    penalties: Annotated[
        Path | None, _change_option(metavar="FILE", help="Add seconds to costs: such a table of penalty_s.")
    ] = None

    depart: Annotated[
        str | None,
        _time_option(help='When to leave: "08:30" (a weekday), "Mon 08:30" or "2027-01-11 08:30".'),
    ] = None
    arrive: Annotated[str | None, _time_option(help="When to arrive, instead.")] = None

    def open(self, *stops: str, keep: bool = True) -> "Router":
        """Open the streets that were named, or with --online those around the stops, and change them."""
        return self.changed(self.unchanged(*stops, keep=keep))

    def at_any_time(self) -> "MapOptions":
        """Return these options for a command that follows the clock, and so fixes no moment."""
        return replace(self, depart=None, arrive=None)

    def of_file(self, file: list[Path] | None) -> "MapOptions":
        """Take a map that was named without --network."""
        if file and self.network:
            raise InputError(f"Both {file[0]} and --network name a map. Give one.")
        return replace(self, network=file or self.network or None)

    def changed(self, city: "Router") -> "Router":
        """Return the map with the scenario and the time that were asked for."""
        if self.depart is not None and self.arrive is not None:
            raise InputError("Give --depart or --arrive, not both.")
        city = self._scenario(city)
        when = self.arrive if self.depart is None else self.depart
        return city if when is None else city.at(when)

    @property
    def has_scenario(self) -> bool:
        return bool(self.avoid or self.close or self.speeds or self.factors or self.penalties)

    def without_scenario(self) -> "MapOptions":
        return replace(self, avoid=None, close=None, speeds=None, factors=None, penalties=None)

    def _scenario(self, city: "Router") -> "Router":
        if not self.has_scenario:
            return city
        avoid = [kind for given in self.avoid or () for kind in given.split(",")]
        closed = map(read_closure, self.close or ())
        return city.scenario(avoid, closed, self.speeds, factors=self.factors, penalties_s=self.penalties)

    def unchanged(self, *stops: str, keep: bool = True) -> "Router":
        """Open the streets that were named, with no scenario and no time."""
        sources = bool(self.network) + (self.place is not None) + self.sample
        if sources != 1 and not (sources == 0 and self.online and stops):
            around = " Or download those around the stops, with --online." if stops and not sources else ""
            raise InputError(
                f"Say which streets to use, with one of --network FILE, --place NAME and --sample.{around}"
            )
        if self.within is not None and not self.network:
            raise InputError("--within cuts an area out of a file. Name one with --network FILE.")
        if self.refresh and (self.network or self.sample):
            raise InputError(
                "--refresh downloads the streets again, so it does not go with --network or --sample."
            )
        profile: Any = sized_profile(self.profile, vars(self))  # the calls check the names
        metric: Any = self.metric
        geocoder = "nominatim" if self.online else None
        elevation = True if self.elevation == "download" else self.elevation
        if self.network:
            within = None if self.within is None else read_area(self.within)
            return router.Router.open(
                self.network,
                profile,
                metric,
                within=within,
                geocoder=geocoder,
                elevation=elevation,
                addresses=self.addresses,
                keep=keep,
            )
        options: dict[str, Any] = {
            "profile": profile or "car",
            "metric": metric or "time",
            "geocoder": geocoder,
            "elevation": elevation,
            "addresses": self.addresses,
        }
        if self.sample:
            return router.Router.sample(**options)
        if self.place is not None:
            return router.Router.from_place(self.place, refresh=self.refresh, **options)
        return router.Router.around(*stops, refresh=self.refresh, **options)


def with_map_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of MapOptions as options, and hand them to the command as its first argument.

    No command may write its `output` over a file that any of its other arguments names.
    """
    shared = inspect.signature(MapOptions).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        if output := given.get("output"):
            refuse_overwriting(output, (value for name, value in given.items() if name != "output"))
        with in_units(given["units"]), in_language(given["language"]):
            command(MapOptions(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def read_keys(text: str) -> list[str]:
    """Return the OSM keys that `--tags` was given."""
    return [key.strip() for key in text.split(",") if key.strip()]


def read_area(text: str) -> Any:
    """Return the sides of "south,west,north,east", or the polygons of a GeoJSON file."""
    with contextlib.suppress(ValueError):
        return tuple(map(float, text.split(",")))

    import shapely
    from shapely.errors import ShapelyError

    try:
        shapes = shapely.get_parts(shapely.from_geojson(Path(text).expanduser().read_text("utf-8-sig")))
        return shapely.union_all([shapely.make_valid(shape) for shape in shapes if shape.area])
    except (OSError, ValueError, ShapelyError) as error:
        raise InputError(
            f"The area {text!r} is neither south,west,north,east nor a readable GeoJSON file."
        ) from error


def read_closure(text: str) -> Any:
    """Return the way id, area or street name that `--close` was given."""
    if way := re.fullmatch(r"\s*(?:way[ /]?|w)?(-?[0-9]{1,18})\s*", text, re.IGNORECASE):
        return int(way[1])
    if text.lower().endswith((".geojson", ".json")) or re.fullmatch(r"[-0-9.\s]+(,[-0-9.\s]+){3}", text):
        from router.core.area import as_area

        return as_area(read_area(text))
    return text


def sized_profile(name: str | None, given: Mapping[str, Any]) -> "str | Profile | None":
    """Return the named profile, or the car, with the sizes given by field. With no sizes, return the name."""
    if all(given[field] is None for field, _ in SIZES.values()):
        return name
    from router.profiles import values
    from router.profiles.built_in import find_profile

    changes = {}
    for option, (field, limit) in SIZES.items():
        if (text := given[field]) is not None:
            is_weight = field.endswith("_t")
            size = values.weight_t(text) if is_weight else values.length_m(text)
            if size is None or size > limit:
                if is_weight:
                    wanted = f"tonnes up to {limit}, such as 7.5 or 7500kg"
                else:
                    wanted = f"metres up to {limit}, such as 3.8, 380cm or 12ft6in"
                raise InputError(f"Cannot use --{option} {text!r:.40}. Give {wanted}.")
            changes[field] = size
    return find_profile(name or "car").derive(None, **changes)
