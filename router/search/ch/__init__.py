"""Contraction hierarchies: building one, and the searches on it."""
