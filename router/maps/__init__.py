"""A prepared map: opening, caching and downloading it."""
