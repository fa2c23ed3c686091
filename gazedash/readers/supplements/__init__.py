"""Outcomes, measures and answer keys: files that are joined to the gaze data by id."""
