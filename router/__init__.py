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
from router.core.place import Place, Stop
from router.core.version import VERSION

if TYPE_CHECKING:
    from router.access.places import Places
    from router.access.result import Access, AccessChange
    from router.alternatives.result import Alternatives
    from router.batch.result import Routes
    from router.compare.result import Comparison
    from router.engine.engine import ALGORITHMS
    from router.fleet.result import Plan, Visit
    from router.graph.profile import Profile
    from router.isochrones.result import Isochrone, Isochrones
    from router.loads.result import LoadChange, Loads
    from router.matching.many import Matches
    from router.matching.result import Match
    from router.matrix.result import Matrix, StoredMatrix
    from router.profiles.built_in import BIKE, CAR, FOOT, LORRY, WHEELCHAIR
    from router.route.directions.steps import Step
    from router.route.result import Route
    from router.router import Router
    from router.tours.result import Tour

__version__ = VERSION

# Loaded on first use, so that `router --help` does not wait for numba.
_MODULE_OF = {
    "ALGORITHMS": "engine.engine",
    "Router": "router",
    "Profile": "graph.profile",
    **dict.fromkeys(("BIKE", "CAR", "FOOT", "LORRY", "WHEELCHAIR"), "profiles.built_in"),
    **dict.fromkeys(("Access", "AccessChange"), "access.result"),
    **dict.fromkeys(("LoadChange", "Loads"), "loads.result"),
    "Places": "access.places",
    "Alternatives": "alternatives.result",
    "Comparison": "compare.result",
    **dict.fromkeys(("Isochrone", "Isochrones"), "isochrones.result"),
    "Match": "matching.result",
    "Matches": "matching.many",
    "Matrix": "matrix.result",
    **dict.fromkeys(("Plan", "Visit"), "fleet.result"),
    "Route": "route.result",
    "Routes": "batch.result",
    "Step": "route.directions.steps",
    "StoredMatrix": "matrix.result",
    "Tour": "tours.result",
}

__all__ = [
    "ALGORITHMS",
    "BIKE",
    "CAR",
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
    "OutsideMapError",
    "Place",
    "Places",
    "Plan",
    "Profile",
    "Route",
    "Router",
    "RouterError",
    "Routes",
    "Step",
    "Stop",
    "StoredMatrix",
    "Tour",
    "Visit",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'router' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"router.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
