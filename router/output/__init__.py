"""Routes as Folium maps, GeoJSON and GPX. Only the map modules import folium, which is slow to load."""
