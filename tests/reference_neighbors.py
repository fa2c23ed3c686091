"""Slow reference implementations of the neighbor model, and small studies to compare them on."""

import numpy as np
import pandas as pd

from gazedash.analysis.similarity import compute_similarity_matrix
from gazedash.results import Run
from gazedash.results.alignment import get_scanpaths
from gazedash.study import Config, Tables, assemble

ROLES = {"q": "question", "t": "target", "d": "distractor"}
X_BY_LETTER = {"q": 100.0, "t": 300.0, "d": 500.0, "x": 700.0}


def make_tables(sequences, outcomes=None, participants=None, column="correct", **settings):
    """Return Tables from {(participant, item): "qqdt"}, with one 100 ms fixation per letter."""
    rows = [(*trial, letter) for trial, letters in sequences.items() for letter in letters]
    fixations = pd.DataFrame(rows, columns=["participant", "item", "aoi"])
    fixations = fixations.assign(x=fixations["aoi"].map(X_BY_LETTER), y=300.0, duration_ms=100.0)
    aois = [(item, *pair) for item in fixations["item"].unique() for pair in ROLES.items()]
    trials = outcomes and pd.DataFrame(
        [(*trial, float(value)) for trial, value in outcomes.items()],
        columns=["participant", "item", column],
    )
    aoi_table = pd.DataFrame(aois, columns=["item", "aoi", "role"])
    config = Config(screen=(800, 600), analysis={"alphabet": "roles", **settings})
    return Tables(fixations, trials, participants, aoi_table, config)


def make_random_tables(
    seed, n_participants=25, n_items=3, missing_rate=0.18, is_graded=False, **settings
):
    """Return Tables with ties, missing scanpaths and outcomes, blocks, `trait` and `family`."""
    rng = np.random.default_rng(seed)
    ids = [f"p{index:03}" for index in range(n_participants)]
    trials = [(name, f"i{item}") for name in ids for item in range(n_items)]

    def sample_trials():
        return [trial for trial in trials if rng.random() >= missing_rate or trial == trials[0]]

    sequences = {trial: rng.choice(list("qtdx"), rng.integers(1, 6)) for trial in sample_trials()}
    outcomes = {
        trial: rng.integers(-3, 12) / 2 if is_graded else rng.integers(2)
        for trial in sample_trials()
    }
    is_missing = rng.random(n_participants) < missing_rate
    participants = pd.DataFrame(
        {
            "participant": ids,
            "trait": np.where(is_missing, np.nan, rng.normal(size=n_participants)),
            "family": 1.0 * rng.integers(1 + n_participants // 2, size=n_participants),
        }
    )
    column, settings = "points" if is_graded else "correct", {"bins": 6, "shuffles": 19, **settings}
    tables = make_tables(sequences, outcomes, participants, column, **settings)
    tables.trials["block"] = np.where(tables.trials["item"] == "i0", "first", "rest")
    return tables


def make_random_run(*args, **options):
    return Run(assemble(make_random_tables(*args, **options)))


def compute_similarities(run):
    """Return (items, participants, participants) similarities; NaN without both scanpaths."""
    gaze, scanpaths = run.gaze, get_scanpaths(run)
    matrices = np.full((gaze.n_items, gaze.n_participants, gaze.n_participants), np.nan)
    for item, matrix in enumerate(matrices):
        trials = gaze.get_trial_slice(item)
        if len(rows := gaze.trial_participant[trials]):
            matrix[np.ix_(rows, rows)] = compute_similarity_matrix(scanpaths.select(trials))
    return matrices


def compute_weighted_mean(similarity, values, k):
    """Return the weighted mean of the k most similar, ties sharing ranks; None if all are 0."""
    share = [
        np.clip((k - np.sum(similarity > s)) / np.sum(similarity == s), 0, 1) for s in similarity
    ]
    weight = np.array(share) * np.maximum(similarity, 0)
    return weight @ values / weight.sum() if weight.sum() else None


def predict_trials(matrices, outcomes, cluster, k, training_mask=True, is_graded=False):
    """Return (participants, items) predictions. With k = 0, they are the baseline."""
    predicted, is_attempted = np.full(outcomes.shape, np.nan), np.isfinite(outcomes)
    has_gaze = np.isfinite(matrices).any(axis=(0, 1))
    for row, item in np.argwhere(is_attempted):
        is_mate = cluster == cluster[row]
        is_own = is_mate if has_gaze[is_mate].any() else np.arange(len(cluster)) == row
        is_other = training_mask & ~is_own
        is_reference = is_other & is_attempted[:, item]
        is_compared = is_reference & np.isfinite(matrices[item, row])
        mean = compute_weighted_mean(
            matrices[item, row, is_compared], outcomes[is_compared, item], k
        )
        if mean is None and is_reference.any():
            mean = outcomes[is_reference, item].mean()
        elif mean is None:
            mean = np.nanmean(outcomes[is_other]) if is_graded else 0.5
        predicted[row, item] = mean
    return predicted


def restrict_permutation(permutation, is_present):
    """Return the next present participant on the cycle of each one who is present."""
    receivers = permutation[is_present]
    while not is_present[receivers].all():
        receivers = np.where(is_present[receivers], receivers, permutation[receivers])
    return receivers


def permute_scanpaths(matrices, is_eligible, permutation):
    """Return the similarities after reassigning the scanpaths of `is_eligible` trials."""
    permuted = matrices.copy()
    for item, matrix in enumerate(matrices):
        is_present = np.isfinite(np.diag(matrix)) & is_eligible[:, item]
        receivers = restrict_permutation(permutation, is_present)
        permuted[item][np.ix_(receivers, receivers)] = matrix[np.ix_(is_present, is_present)]
    return permuted
