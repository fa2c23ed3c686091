"""Metrics, splits, permutation tests and the verdict. Nothing here depends on gaze."""
