"""From OSM data or a NetworkX graph to a prepared map."""
