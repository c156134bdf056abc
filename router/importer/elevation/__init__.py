"""From elevation rasters to the heights of streets."""
