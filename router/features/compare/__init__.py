"""What each algorithm explores on one trip."""
