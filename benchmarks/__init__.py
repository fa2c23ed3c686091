"""Timings and calibration. Run `python -m benchmarks`."""
