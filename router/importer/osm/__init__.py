"""Reading OSM files."""
