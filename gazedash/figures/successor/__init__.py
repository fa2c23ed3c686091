"""Figures of successor representation analysis."""
