"""Fixation detection in raw gaze samples."""
