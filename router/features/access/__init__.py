"""What each origin can reach, and the map's own places and houses."""
