"""The files of a plan."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from router.core.errors import InputError, require
from router.core.files import PathLike, refuse_overwriting, replacing
from router.core.progress import Progress
from router.features.fleet.problem import on_the_clock
from router.features.fleet.result import Plan
from router.features.fleet.rows import order_features, route_features, sheets
from router.output.geojson import as_text, collection
from router.output.saving import LAYER_SUFFIXES, html_of, save_as
from router.output.workbook import write_workbook
from router.route.result import Route, route_gpx

OVERVIEW = "overview.html"
WORKBOOK = "plan.xlsx"
DRIVER = "driver-"
FILES = (".html", ".xlsx", ".geojson", *LAYER_SUFFIXES)  # the endings that ask for one file
OUR_GPX = b'creator="street-router"'


def save_file(plan: Plan, path: PathLike, tiles: Any) -> None:
    writers = {
        ".html": lambda: html_of(plan.map(tiles=tiles)),
        ".geojson": lambda: as_text(collection([*route_features(plan), *order_features(plan)])),
    }
    if Path(path).suffix.lower() == ".xlsx":
        with replacing(path) as draft:
            write_workbook(sheets(plan), draft)
    else:
        save_as(path, writers, plan.to_gdf)


def checked_folder(path: PathLike, inputs: Sequence[object]) -> Path:
    """Refuse a folder that cannot take a plan, before any work is done."""
    require("openpyxl", "excel")
    folder = Path(path).expanduser()
    if not (nearest := next(each for each in (folder, *folder.absolute().parents) if each.exists())).is_dir():
        raise InputError(f"Cannot write a plan into {path}: {nearest} is a file. Name a folder.")
    refuse_overwriting(folder / WORKBOOK, inputs)
    return folder


def save_folder(plan: Plan, path: PathLike, inputs: Sequence[object], tiles: Any) -> None:
    folder = checked_folder(path, inputs)
    stems = _stems(plan.routes)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error
    with Progress("Writing", len(stems) + 1) as progress:
        for name in (WORKBOOK, OVERVIEW):
            save_file(plan, folder / name, tiles)
        for vehicle, stem in zip(plan.duties, stems, strict=True):
            progress.advance()
            _save_driver(plan, vehicle, folder, stem, tiles)
        progress.advance()
    # An earlier plan's page would send out a driver whom this plan leaves idle.
    for old in folder.glob(f"{DRIVER}*.gpx"):
        if old.stem.casefold() not in map(str.casefold, stems) and OUR_GPX in old.read_bytes()[:200]:
            old.with_suffix(".html").unlink(missing_ok=True)
            old.unlink()


def _save_driver(plan: Plan, vehicle: int, folder: Path, stem: str, tiles: Any) -> None:
    duty = plan.duties[vehicle]
    vehicle_id = plan.work.vehicles[vehicle].id
    named = Route(duty.route._trip)
    for number, (order, start_s) in enumerate(zip(duty.orders, duty.schedule.start_s, strict=True), 1):
        stop = named.stops[number]
        label = f"{number}. {plan.work.orders[order].title}: {stop.label}"
        named.stops[number] = replace(
            stop, label=label, note=f"At {on_the_clock(start_s)}. {stop.note}".strip()
        )
    named.notes = duty.route.notes
    writers = {".html": lambda: html_of(plan.map(vehicle_id, tiles=tiles)), ".gpx": lambda: route_gpx(named)}
    for suffix in writers:
        save_as(folder / f"{stem}{suffix}", writers)


def _stems(ids: Iterable[Hashable]) -> list[str]:
    """Return a file name for each id that is safe on any system, and no two alike even without their case."""
    stems: dict[str, str] = {}
    for each in ids:
        stem = DRIVER + re.sub(r"\W+", "-", str(each)).strip("-")[:50]
        while stem.casefold() in stems:
            stem += f"-{len(stems) + 1}"
        stems[stem.casefold()] = stem
    return list(stems.values())
