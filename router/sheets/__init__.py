"""Spreadsheets in and out."""

from router.sheets.matrices import matrix
from router.sheets.report import Summary
from router.sheets.speeds import read_speeds
from router.sheets.stops import StopSheet, read_stops
from router.sheets.trips import batch

__all__ = ["StopSheet", "Summary", "batch", "matrix", "read_speeds", "read_stops"]
