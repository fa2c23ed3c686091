"""Figures of the Groups page. Each is drawn from the rows of an exported table."""
