"""Successor representation (SR) scanpath analysis.

Hayes and Henderson (2017), Scan patterns during real-world scene viewing predict individual
differences in cognitive capacity. Journal of Vision 17(5):23.
"""
