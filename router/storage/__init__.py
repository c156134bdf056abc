"""Arrays in files: the `.router` container, compressed columns and scratch space."""
