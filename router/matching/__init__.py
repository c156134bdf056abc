"""GPS traces onto streets."""
