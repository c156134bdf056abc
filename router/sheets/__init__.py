"""Spreadsheets in and out."""

from router.sheets.addresses import geocode
from router.sheets.matrices import matrix
from router.sheets.report import Summary
from router.sheets.trips import batch
from router.tables.speeds import read_speeds
from router.tables.stops import StopSheet, read_stops

__all__ = ["StopSheet", "Summary", "batch", "geocode", "matrix", "read_speeds", "read_stops"]
