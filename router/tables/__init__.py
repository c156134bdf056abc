"""Reading a user's table by column name: a file, a DataFrame, a GeoDataFrame or a list of dicts."""
