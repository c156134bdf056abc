#!/usr/bin/env python3
"""Measure router beside its peers on one OSM extract. Needs Python 3.12 and the `bench` extra."""

import sys

from benchmarks.cli import main

if __name__ == "__main__":
    sys.exit(main())
