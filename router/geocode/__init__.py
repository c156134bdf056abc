"""Finding addresses in a map's own data."""
