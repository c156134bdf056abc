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
    Tiles,
    with_map_options,
)
from router.cli.output import say, say_json, say_saved, say_some, say_table
from router.core.errors import InputError, require
from router.core.text import one_line
from router.core.units import format_distance, format_duration

if TYPE_CHECKING:
    from router import Router
    from router.features.fleet.result import Plan
    from router.features.fleet.tables import Vehicle

MOST_LISTED = 20  # of the orders that are not served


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
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FOLDER", help="Save a map, a workbook, and drivers' pages and GPX."
        ),
    ] = None,
    seconds: Annotated[float, Option(metavar="NUMBER", help="How long to search at most.")] = 10,
    other: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A .router file of a further profile; may be repeated."),
    ] = None,
    side: Side = "any",
    address: AddressColumn = None,
    lat: LatColumn = None,
    lon: LonColumn = None,
    encoding: Encoding = "utf-8",
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Share orders among vehicles, within capacities, shifts and time windows."""
    from router.features.fleet.files import FILES, checked_folder
    from router.features.fleet.planning import check_seconds
    from router.features.fleet.tables import read_orders, read_vehicles
    from router.output.writers import check_output as checked_output
    from router.storage.store import is_prepared

    check_seconds(seconds)
    require("pyvrp", "tour")  # before a map is prepared for nothing
    if output and output.suffix.lower() in FILES and not output.is_dir():
        checked_output(output)
    elif output:
        checked_folder(output, [orders, vehicles, streets.speeds])
    wanted = read_orders(orders, address, lat, lon, encoding)
    at_hand = read_vehicles(vehicles, encoding)
    stops = [order.stop for order in wanted.orders if not order.problem]
    stops += [stop for each in at_hand.vehicles for stop in (each.start, each.end) if stop is not None]
    city = streets.open(*stops)
    others = [
        replace(streets, network=[path], place=None, sample=False, profile=None).open()
        for path in other or ()
    ]
    for vehicle in at_hand.vehicles:
        if _needs_map(vehicle, [city, *others]):
            if any(is_prepared(path) for path in map(Path, streets.network or ()) if path.is_file()):
                raise InputError(
                    f"{vehicle.row}: No map is given for the profile {vehicle.usual_profile!r}. "
                    "Name its .router file with --other, or give the OSM file as --network."
                )
            others.append(replace(streets, profile=vehicle.usual_profile).open(*stops))
    plan = city.fleet(wanted, at_hand, seconds, others, side=side)
    if as_json:
        say_json(plan.as_dict())
    else:
        _say_plan(plan)
    if output:
        plan.save(output if output.suffix.lower() in FILES else f"{output}/", tiles=tiles)
        say_saved(output)


def _needs_map(vehicle: "Vehicle", opened: list["Router"]) -> bool:
    from router.profiles.built_in import find_profile

    names = {"", *(each._engine.network.info.profile.name.lower() for each in opened)}
    if names & {vehicle.profile.lower(), vehicle.usual_profile}:
        return False
    try:
        find_profile(vehicle.usual_profile)
    except InputError as problem:
        raise InputError(f"{vehicle.row}: {problem}") from None
    return True


def _say_plan(plan: "Plan") -> None:
    from router.features.fleet.problem import on_the_clock

    rows = [
        (
            " ".join(one_line(str(each["vehicle"])).split()),
            f"{each['orders']:,}",
            f"{each['load']:,.10g}",
            on_the_clock(each["depart_s"]),
            on_the_clock(each["finish_s"]),
            format_distance(each["distance_m"], plan.units),
            format_duration(each["duration_s"]),
        )
        for each in plan.as_dict()["vehicles"]
    ]
    if rows:
        say_table([("Vehicle", "Orders", "Load", "Departs", "Finishes", "Distance", "Driving"), *rows])
    unserved = [f"Not served: {order}: {reason}" for order, reason in plan.unassigned.items()]
    say_some(unserved, MOST_LISTED, "Not served: {} more, which the workbook and --json list.")
    say(plan.summary, *plan.notes)
