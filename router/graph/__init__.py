"""The data of a map: its streets, its turn graph, its optional sections, and what it says of itself."""
