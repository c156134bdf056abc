"""Durations and distances from many stops to many others."""
