"""A route as users get it: its shape, directions, page and files."""
