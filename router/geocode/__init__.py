"""Finding addresses and named places. Start with the overview in geocoder.py."""
