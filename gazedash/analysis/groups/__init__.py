"""Permutation tests of differences between groups or conditions."""
