"""Random variables, ids and tables that both simulated studies use."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from gazedash.arrays import Floats
from gazedash.errors import InputError


def check_parameters(n_participants: int, n_items: int, effect: float) -> None:
    if n_participants < 1 or n_items < 1 or not 0 <= effect < np.inf:
        raise InputError(
            "people and items must be at least 1, and effect at least 0; got "
            f"people={n_participants}, items={n_items}, effect={effect}."
        )


def sample_correlated(rng: Generator, latent: Floats, signal_to_noise: float) -> Floats:
    """Sample a standard normal variable that correlates with the standard normal `latent`."""
    noise = rng.standard_normal(latent.shape)
    return (signal_to_noise * latent + noise) / np.hypot(signal_to_noise, 1)


def assign_levels(
    rng: Generator, latent: Floats, signal_to_noise: float, levels: Sequence[str]
) -> np.ndarray:
    """Assign `levels` in equal numbers along the last axis, the later ones to a higher `latent`.

    With `signal_to_noise` 0 the assignment is a uniform random permutation. The gaze exists before
    its labels, so planting a difference this way changes no other effect.
    """
    ranks = sample_correlated(rng, latent, signal_to_noise).argsort().argsort()
    return np.array(levels, object)[ranks * len(levels) // ranks.shape[-1]]


def make_ids(prefix: str, count: int) -> list[str]:
    """Return zero-padded ids, whose alphabetical order is their numeric order."""
    return [f"{prefix}{index + 1:0{max(2, len(str(count)))}}" for index in range(count)]


def concatenate_items(
    tables: list[pd.DataFrame], participant_ids: list[str], items: list[str]
) -> pd.DataFrame:
    """Concatenate one table per item, replacing participant indices with ids."""
    table = pd.concat(tables, ignore_index=True)
    item_index = np.repeat(np.arange(len(items), dtype=np.int32), [len(rows) for rows in tables])
    table["participant"] = pd.Categorical.from_codes(table["participant"], participant_ids)
    table.insert(1, "item", pd.Categorical.from_codes(item_index, items))
    return table
