"""The address index that both stages read. The importer builds it, and a `.router` file holds it."""
