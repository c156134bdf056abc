"""One feature a folder: its search, its result and its page."""
