"""Changes to a saved study: planned on a working copy, committed atomically, and undone once."""
