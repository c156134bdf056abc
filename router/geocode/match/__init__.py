"""Stage 2: from parses to scored candidates on the map."""
