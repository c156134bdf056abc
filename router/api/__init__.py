"""`Router`, and the parts that it delegates to."""
