"""Results as tables, files and maps. Only folium_map.py imports folium, which is slow to load."""
