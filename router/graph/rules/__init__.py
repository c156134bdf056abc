"""How OSM tags are read: who may go where, and how long it takes."""
