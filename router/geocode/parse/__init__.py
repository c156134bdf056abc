"""Stage 1: from typed text to a name, a house number and the parts around them."""
