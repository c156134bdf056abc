"""The areas within some travel times of a place."""
