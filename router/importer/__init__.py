"""From OSM data or a NetworkX graph to a prepared map. `preparing.py` runs these stages:

1. `osm/` reads the files into an `Extract`: nodes, ways and relations, in columns.
2. `from_osm.py` applies a profile's rules. It adds the ways that are only implied (`implied_ways.py`), cuts
   ways into edges (`cutting.py`), finds their heights (`elevation/`) and builds the turn graph
   (`turn_graph.py`). `from_networkx.py` does the same for a user's own graph.
3. `land.py` adds the backdrop of pages, and `obstacles.py` and `entrances.py` what the walk to a door needs.
4. `addresses/` and `places.py` add the address index and the places.
"""
