"""Building the address index from OSM objects."""
