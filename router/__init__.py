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
    from router.api.engine import ALGORITHMS
    from router.api.front import Router
    from router.graph.rules.profile import Profile
    from router.graph.rules.profiles import BIKE, CAR, FOOT
    from router.results.alternatives import Alternatives
    from router.results.comparison import Comparison
    from router.results.isochrones import Isochrone, Isochrones
    from router.results.matrix import Matrix
    from router.results.route import Route
    from router.results.routes import Routes
    from router.results.steps import Step
    from router.results.stored_matrix import StoredMatrix
    from router.results.tour import Tour

__version__ = VERSION

# Loaded on first use, so that `router --help` does not wait for numba.
_MODULE_OF = {
    "ALGORITHMS": "api.engine",
    "Router": "api.front",
    "Profile": "graph.rules.profile",
    **dict.fromkeys(("BIKE", "CAR", "FOOT"), "graph.rules.profiles"),
    "Alternatives": "results.alternatives",
    "Comparison": "results.comparison",
    **dict.fromkeys(("Isochrone", "Isochrones"), "results.isochrones"),
    "Matrix": "results.matrix",
    "Route": "results.route",
    "Routes": "results.routes",
    "Step": "results.steps",
    "StoredMatrix": "results.stored_matrix",
    "Tour": "results.tour",
}

__all__ = [
    "ALGORITHMS",
    "BIKE",
    "CAR",
    "FOOT",
    "AddressNotFoundError",
    "Alternatives",
    "AmbiguousAddressError",
    "Comparison",
    "DownloadError",
    "InputError",
    "Isochrone",
    "Isochrones",
    "MapFileError",
    "Matrix",
    "MissingExtraError",
    "NoRouteError",
    "OutsideMapError",
    "Place",
    "Profile",
    "Route",
    "Router",
    "RouterError",
    "Routes",
    "Step",
    "Stop",
    "StoredMatrix",
    "Tour",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'router' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"router.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
