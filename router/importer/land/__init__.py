"""From OSM to the land that pages draw. Shapes are shapely's, in the pixels of output/lines.py."""
