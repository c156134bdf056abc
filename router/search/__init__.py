"""Shortest-path kernels over plain arrays. Nothing here knows of streets or turns."""
