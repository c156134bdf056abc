"""Stream a large matrix to Parquet, and report its time, peak memory and size.

python scripts/big_matrix.py porto.osm.pbf [--stops 20000] [--threads 2] [--folder DIR]
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.dataset

from router import Router


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("network", help="an OSM file or a prepared .router file")
    parser.add_argument("--stops", type=int, default=20_000)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--folder", help="where to make the temporary folder; a cell takes about 11 bytes")
    options = parser.parse_args()

    city = Router.open(options.network).prepare()
    streets = city._engine.network.streets
    random = np.random.default_rng(0)
    stops = streets.coordinates(random.choice(len(streets.points), options.stops))
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        began = time.perf_counter()
        began_cpu = time.process_time()
        stored = city.matrix_to_parquet(folder, stops, threads=options.threads)
        seconds = time.perf_counter() - began
        cpu_seconds = time.process_time() - began_cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        cells = pyarrow.dataset.dataset(folder)
        count = cells.count_rows()
        print(f"{options.stops:,} × {options.stops:,}: {count:,} cells in {stored.blocks} blocks")
        print(f"{seconds:.1f} s ({cpu_seconds:.1f} s of CPU), peak RSS {peak / 1e6:.0f} MB")
        print(f"{size / 1e9:.2f} GB on disk")

        origin = int(random.integers(options.stops))
        row = cells.to_table(filter=pyarrow.dataset.field("origin") == origin).sort_by("destination")
        expected = city.matrix(stops[origin : origin + 1], stops).duration_s[0]
        if count != options.stops**2 or not np.allclose(row["duration_s"], expected, equal_nan=True):
            sys.exit("The stored matrix differs from the one in memory.")


if __name__ == "__main__":
    main()
