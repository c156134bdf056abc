"""Routes between two stops that really differ."""
