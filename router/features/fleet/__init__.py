"""Sharing orders among vehicles, within their capacities, shifts and time windows."""
