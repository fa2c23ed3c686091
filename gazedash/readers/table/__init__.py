"""The reader of every export that is a table."""
