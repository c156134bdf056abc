"""Making the index from an extract. Opening a prepared map imports none of this."""
