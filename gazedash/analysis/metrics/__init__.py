"""Descriptive measures of single trials: AOI metrics, trial metrics and transitions."""
