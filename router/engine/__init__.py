"""Placing stops on a prepared map and searching between them, from any thread."""
