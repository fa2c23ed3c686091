"""Pure functions, one method per file, that return small frozen results."""
