"""The one reader of users' tables: files, DataFrames, GeoDataFrames and lists of dicts.

A *table* is what the user gives, perhaps with options (`options.py`). It is read in three stages:

1. `reading.py` finds its header and makes a `Sheet` of rows, through `csv_input.py`, `workbooks.py` or
   `records.py`.
2. `columns.py` finds columns by their usual names, which `words.py` lists.
3. `stops.py`, `trips.py` and `speeds.py` turn the rows into values. `cells.py` reads each cell.

`arguments.py` is the front for a call that takes stops, trips or weights, in a table or not.
"""
