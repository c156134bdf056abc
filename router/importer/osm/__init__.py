"""Reading OSM files into an `Extract`.

`pbf.py` and `text_formats.py` turn each format into batches of objects (`batches.py`). `inventory.py` makes a
first pass over those, and `reading.py` a second, which keeps what matters. `overlap.py` reconciles several
files, and `extent.py` finds where their data ends.
"""
