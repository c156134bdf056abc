"""The address index that parsing and matching read. The importer builds it, and a `.router` file holds it."""
