"""From the edges of a trip to words: the course, its maneuvers, their tidying and their wording."""
