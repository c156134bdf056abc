"""The command that plans a fleet's day."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from router.cli.options import (
    AddressColumn,
    Encoding,
    Json,
    LatColumn,
    LonColumn,
    MapOptions,
    Side,
    Threads,
    Tiles,
    with_map_options,
)
from router.cli.output import say, say_json, say_saved, say_some, say_table
from router.core.errors import InputError, require
from router.core.text import one_line
from router.core.units import format_distance, format_duration
from router.tables.options import Input

if TYPE_CHECKING:
    from router import Router
    from router.features.fleet.result import Plan
    from router.features.fleet.tables import Order, Vehicle

MAX_LISTED = 20  # of the orders that are not served


@with_map_options
def fleet(
    streets: MapOptions,
    orders: Annotated[
        Path,
        Argument(metavar="ORDERS", help="A sheet with id, address, size, earliest, latest, service_min."),
    ],
    vehicles: Annotated[
        Path,
        Argument(
            metavar="VEHICLES", help="A sheet with id, start, end, capacity, earliest, latest, profile."
        ),
    ],
    # Text, since a Path would drop the slash that asks for a folder.
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help="Save a map, a workbook, and drivers' pages and GPX; or one file, such as plan.csv.",
        ),
    ] = None,
    seconds: Annotated[float, Option(metavar="NUMBER", help="How long to search at most.")] = 10,
    day: Annotated[
        str | None,
        Option(metavar="DATE", help="The day to plan, if the tables have several: 2027-01-11 or Mon."),
    ] = None,
    other: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A .router file of a further profile; may be repeated."),
    ] = None,
    side: Side = "any",
    address: AddressColumn = None,
    lat: LatColumn = None,
    lon: LonColumn = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Share orders among vehicles, within capacities, shifts and time windows."""
    from router.features.fleet.columns import read_day
    from router.features.fleet.planning import check_seconds
    from router.features.fleet.result import check_plan_output
    from router.features.fleet.tables import read_orders, read_vehicles

    # All that can be checked without a map comes first, since preparing one may take long.
    check_seconds(seconds)
    chosen_day = None if day is None else read_day(day, "day")
    require("pyvrp", "tour")
    if output:
        check_plan_output(output, [orders, vehicles, streets.speeds, streets.factors, streets.penalties])
    order_sheet = read_orders(Input(orders, address=address, lat=lat, lon=lon, encoding=encoding), chosen_day)
    vehicle_sheet = read_vehicles(Input(vehicles, encoding=encoding), chosen_day)

    city, *others = _open_maps(streets, other or [], order_sheet.orders, vehicle_sheet.vehicles)
    plan = city.fleet(order_sheet, vehicle_sheet, seconds, others, day=day, side=side, threads=threads)
    if as_json:
        say_json(plan.as_dict())
    else:
        _say_plan(plan)
    if output:
        plan.save(output, tiles=tiles)
        say_saved(Path(output))


def _open_maps(
    streets: MapOptions, other_files: list[Path], orders: list["Order"], vehicles: list["Vehicle"]
) -> list["Router"]:
    """Open the main map, those of --other, and one for each further profile that a vehicle names."""
    from router.storage.store import is_prepared

    stops = [
        stop
        for order in orders
        if not order.problem
        for stop in (order.stop, order.pickup)
        if stop is not None
    ]
    stops += [stop for vehicle in vehicles for stop in (vehicle.start, vehicle.end) if stop is not None]
    opened = [streets.open(*stops)]
    for path in other_files:
        opened.append(replace(streets, network=[path], place=None, sample=False, profile=None).open())
    for vehicle in vehicles:
        if not _needs_map(vehicle, opened):
            continue
        if any(is_prepared(path) for path in map(Path, streets.network or ()) if path.is_file()):
            raise InputError(
                f"{vehicle.row_name}: No map is given for the profile {vehicle.built_in_profile!r}. "
                "Name its .router file with --other, or give the OSM file as --network."
            )
        opened.append(replace(streets, profile=vehicle.built_in_profile).open(*stops))
    return opened


def _needs_map(vehicle: "Vehicle", opened: list["Router"]) -> bool:
    """Tell whether no open map has a vehicle's profile. Refuse a profile that does not exist."""
    from router.profiles.built_in import find_profile

    names = {"", *(each._engine.network.info.profile.name.lower() for each in opened)}
    if names & {vehicle.profile.lower(), vehicle.built_in_profile}:
        return False
    try:
        find_profile(vehicle.built_in_profile)
    except InputError as problem:
        raise InputError(f"{vehicle.row_name}: {problem}") from None
    return True


def _say_plan(plan: "Plan") -> None:
    from router.features.fleet.problem import clock_text

    solution = plan._solution
    rows = [
        (
            " ".join(one_line(str(each["vehicle"])).split()),
            f"{each['orders']:,}",
            ", ".join(solution.load_texts(vehicle)).removeprefix("load ") or "0",
            clock_text(each["depart_s"]),
            clock_text(each["finish_s"]),
            format_distance(each["distance_m"], plan.units),
            format_duration(each["duration_s"]),
        )
        for vehicle, each in zip(solution.assignment, plan.as_dict()["vehicles"], strict=True)
    ]
    if rows:
        say_table([("Vehicle", "Orders", "Load", "Departs", "Finishes", "Distance", "Driving"), *rows])
    unserved = [f"Not served: {order}: {reason}" for order, reason in plan.unassigned.items()]
    say_some(unserved, MAX_LISTED, "Not served: {} more, which the workbook and --json list.")
    say(plan.summary, *plan.notes)
