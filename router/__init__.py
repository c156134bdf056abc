"""Legal, exact road routes on OpenStreetMap data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from router.core.errors import (
    AddressNotFoundError,
    AmbiguousAddressError,
    DownloadError,
    InputError,
    MapFileError,
    MissingExtraError,
    NoRouteError,
    OutsideMapError,
    RouterError,
)
from router.core.notes import Note
from router.core.place import Place, Stop
from router.core.version import VERSION

if TYPE_CHECKING:
    from router.engine.engine import ALGORITHMS
    from router.features.access.places import Places
    from router.features.access.result import Access, AccessChange
    from router.features.alternatives.result import Alternatives
    from router.features.batch import Routes
    from router.features.compare import Comparison
    from router.features.fleet.result import Plan, Visit
    from router.features.isochrones.result import Isochrone, Isochrones
    from router.features.loads import LoadChange, Loads
    from router.features.matching.result import Match, Matches
    from router.features.matrix.on_disk import StoredMatrix
    from router.features.matrix.result import Matrix
    from router.features.streets import Streets, TripEdges
    from router.features.tours.tour import Tour
    from router.graph.profile import Profile
    from router.output.result import Result
    from router.profiles.built_in import BIKE, CAR, CARGO_BIKE, EBIKE, FOOT, LORRY, WHEELCHAIR
    from router.route.directions.steps import Step
    from router.route.result import Route
    from router.router import Router
    from router.tables.options import Input

__version__ = VERSION

# Loaded on first use, so that `router --help` does not wait for numba.
_MODULE_OF = {
    "ALGORITHMS": "engine.engine",
    "Router": "router",
    "Input": "tables.options",
    "Profile": "graph.profile",
    **dict.fromkeys(
        ("BIKE", "CAR", "CARGO_BIKE", "EBIKE", "FOOT", "LORRY", "WHEELCHAIR"), "profiles.built_in"
    ),
    **dict.fromkeys(("Access", "AccessChange"), "features.access.result"),
    **dict.fromkeys(("LoadChange", "Loads"), "features.loads"),
    "Places": "features.access.places",
    "Alternatives": "features.alternatives.result",
    "Comparison": "features.compare",
    **dict.fromkeys(("Isochrone", "Isochrones"), "features.isochrones.result"),
    "Match": "features.matching.result",
    "Matches": "features.matching.result",
    "Matrix": "features.matrix.result",
    **dict.fromkeys(("Plan", "Visit"), "features.fleet.result"),
    "Result": "output.result",
    "Route": "route.result",
    "Routes": "features.batch",
    "Step": "route.directions.steps",
    "StoredMatrix": "features.matrix.on_disk",
    **dict.fromkeys(("Streets", "TripEdges"), "features.streets"),
    "Tour": "features.tours.tour",
}

__all__ = [
    "ALGORITHMS",
    "BIKE",
    "CAR",
    "CARGO_BIKE",
    "EBIKE",
    "FOOT",
    "LORRY",
    "WHEELCHAIR",
    "Access",
    "AccessChange",
    "AddressNotFoundError",
    "Alternatives",
    "AmbiguousAddressError",
    "Comparison",
    "DownloadError",
    "Input",
    "InputError",
    "Isochrone",
    "Isochrones",
    "LoadChange",
    "Loads",
    "MapFileError",
    "Match",
    "Matches",
    "Matrix",
    "MissingExtraError",
    "NoRouteError",
    "Note",
    "OutsideMapError",
    "Place",
    "Places",
    "Plan",
    "Profile",
    "Result",
    "Route",
    "Router",
    "RouterError",
    "Routes",
    "Step",
    "Stop",
    "StoredMatrix",
    "Streets",
    "Tour",
    "TripEdges",
    "Visit",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'router' has no attribute {name!r}")
        from router.core.threads import collecting_seldom

        with collecting_seldom():
            globals()[name] = getattr(import_module(f"router.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
