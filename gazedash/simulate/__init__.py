"""Seeded, simulated studies: the demos, and planted effects for tests."""

from gazedash.simulate.demos import KINDS, ensure_demo_studies, write_simulated
from gazedash.simulate.reasoning import simulate_test
from gazedash.simulate.scenes import (
    NULL_MEASURES,
    PLANTED_TRANSITIONS,
    Transition,
    simulate_scenes,
)

__all__ = [
    "KINDS",
    "NULL_MEASURES",
    "PLANTED_TRANSITIONS",
    "Transition",
    "ensure_demo_studies",
    "simulate_scenes",
    "simulate_test",
    "write_simulated",
]
