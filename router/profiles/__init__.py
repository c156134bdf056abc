"""What OSM's tags mean to each kind of traveller."""
