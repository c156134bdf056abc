"""Made-up ground, written as elevation rasters."""

import numpy as np
import rasterio
from rasterio.warp import transform, transform_bounds

from router.core.geometry import METRES_PER_DEGREE

ORIGIN = (50.0, 10.0)  # that of a Drawing


def write_raster(path, ground, crs="EPSG:4326", origin=ORIGIN, east_m=(-500, 3500), unit=None, **settings):
    """`ground` gives the height from metres east and north of the origin. Cells are about 25 m wide."""
    lat, lon = origin
    east_m_per_degree = METRES_PER_DEGREE * np.cos(np.radians(lat))
    west, east = lon + np.array(east_m) / east_m_per_degree
    box = transform_bounds("EPSG:4326", crs, west, lat - 0.018, east, lat + 0.018)
    width, height = (east_m[1] - east_m[0]) // 25, 160
    grid = rasterio.Affine((box[2] - box[0]) / width, 0, box[0], 0, (box[1] - box[3]) / height, box[3])
    rows, columns = np.indices((height, width)).reshape(2, -1)
    lons, lats = np.array(transform(crs, "EPSG:4326", *rasterio.transform.xy(grid, rows, columns)))
    values = ground((lons - lon) * east_m_per_degree, (lats - lat) * METRES_PER_DEGREE)
    size = {"width": width, "height": height, "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", driver="GTiff", crs=crs, transform=grid, **size, **settings) as raster:
        raster.write(np.broadcast_to(values, len(rows)).reshape(height, width), 1)
        if unit:
            raster.units = [unit]
    return path


def ramp(east_m, _):
    return 500 + 0.06 * east_m


def hill(east_m, north_m):
    """Its top, 100 m above the plain, lies 1 km east of the origin."""
    return 500 + 100 * np.exp(-((east_m - 1000) ** 2 + north_m**2) / 400**2)
