"""Visiting stops in their best order."""
