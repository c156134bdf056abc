"""The units in which each country gives distances on its roads."""

from functools import lru_cache

import numpy as np

from router.core.units import IMPERIAL, METRIC, asked_units

_IN_MILES = "US AS GU MP PR VI FM MH PW GB GG IM JE AI FK KY MS SH TC VG AG BS BZ DM GD KN LC VC LR"
METRIC_LONGITUDES = (2, 130)  # none of those lies between, which spares loading the borders


def units_at(lat: float, lon: float) -> str:
    """Return the units that the user asked for, else those of the country at a point."""
    west, east = METRIC_LONGITUDES
    return asked_units() or (METRIC if west < lon < east else _local_units(float(lat), float(lon)))


@lru_cache(1024)
def _local_units(lat: float, lon: float) -> str:
    from router.profiles.countries import countries_at

    return IMPERIAL if countries_at(np.array([(lat, lon)]))[0] in _IN_MILES.split() else METRIC
