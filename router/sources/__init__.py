"""Where streets come from."""
