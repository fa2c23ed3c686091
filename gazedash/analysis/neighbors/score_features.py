"""The neighbor prediction of the score as a feature of other models, for one training set."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.index import NeighborIndex, sum_other_clusters
from gazedash.analysis.neighbors.prediction import BINARY_PRIOR, TrialOutcomes, get_scored_trials
from gazedash.arrays import Bools, Floats, Ints
from gazedash.kernels.neighbors import scatter_add


@dataclass(frozen=True, eq=False)
class ScoreFeatures:
    """Arrays of shape (participants, n_permutations). Participants without a score hold 0."""

    observed: Floats
    predicted: Floats  # from the training participants of other clusters
    baseline: Floats


def build_score_features(
    graph: NeighborGraph,
    outcomes: TrialOutcomes,
    k: int,
    training_mask: Bools,
    permutations: Ints | None = None,
) -> ScoreFeatures:
    """Return the score and its two predictions under each permutation.

    Each row of `permutations` (n_permutations, n_participants) permutes outcomes within each item,
    among the trials with a scanpath; None is the identity alone. Participants keep their attempted
    items, so a permutation preserves what the baseline knows.
    """
    if permutations is None:
        permutations = np.arange(graph.n_participants, dtype=np.int32)[None]
    shape = graph.n_participants, len(permutations), 1
    observed, predicted, baseline, other_sums = np.zeros((4, *shape))
    # Per participant: the other clusters' trials, and the own trials that need the prior.
    n_other_trials, n_prior_trials = np.zeros((2, graph.n_participants, 1, 1))
    is_attempted = np.isfinite(outcomes.values)
    is_reference = is_attempted & training_mask[:, None]
    for chunk in graph.chunks:
        index = NeighborIndex(graph, chunk, is_reference, is_attempted, k)
        item, participant = np.nonzero(is_attempted[:, chunk.items].T)
        item += chunk.items.start
        rows = np.flatnonzero(graph.has_scanpath[participant, item])
        values = np.repeat(outcomes.values[participant, item, None], len(permutations), axis=1)
        values[rows] = outcomes.values[index.restrict_permutations(permutations), item[rows, None]]
        is_training, cluster = 1.0 * training_mask[participant, None], graph.cluster[participant]
        training_values = is_training * values
        sums = sum_other_clusters(training_values, cluster, item)
        counts = sum_other_clusters(is_training, cluster, item)
        means = np.where(counts > 0, sums / np.maximum(counts, 1), 0.0)

        target = participant.reshape(-1, 1).copy()
        index.add_means(values[rows], np.array([k]), target[rows], predicted)
        uses_baseline = np.ones(len(participant), bool)
        uses_baseline[rows] = index.is_isolated
        scatter_add(means[uses_baseline], target[uses_baseline], predicted)
        scatter_add(values, target, observed)
        scatter_add(means, target, baseline)
        scatter_add(1.0 * (counts == 0), target, n_prior_trials)
        if outcomes.is_graded:
            scatter_add(training_values, target, other_sums)
            scatter_add(is_training, target, n_other_trials)

    prior: Floats | float = BINARY_PRIOR
    if outcomes.is_graded:
        counts = sum_other_clusters(n_other_trials, graph.cluster)
        prior = sum_other_clusters(other_sums, graph.cluster) / np.maximum(counts, 1)
    divisor = outcomes.get_divisor(get_scored_trials(graph, outcomes))[:, None]
    totals = observed, predicted + n_prior_trials * prior, baseline + n_prior_trials * prior
    return ScoreFeatures(*(np.nan_to_num(total[:, :, 0] / divisor) for total in totals))
