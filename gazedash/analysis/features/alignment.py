"""The similarity of each scanpath to the training participants' scanpaths on its item."""

import numpy as np

from gazedash.analysis.features.parameters import assign_batch_states
from gazedash.analysis.features.protocol import Block, FeatureFamily, ItemBatch, TrialFeatures
from gazedash.analysis.sequences import bin_sequences
from gazedash.analysis.similarity import encode_scanpaths, get_similarity_measure
from gazedash.analysis.spaces import NO_STATE


def extract_scanpaths(batch: ItemBatch) -> TrialFeatures:
    gaze, parameters = batch.gaze, batch.parameters
    sequences, is_usable = None, np.isfinite(gaze.x)
    if get_similarity_measure(parameters.alignment).uses_sequences:
        states = batch.compute_once(assign_batch_states, parameters.alphabet)
        sequences = bin_sequences(gaze, states, parameters.bins)
        is_usable = states.state != NO_STATE
    scanpaths = encode_scanpaths(gaze, sequences, parameters.alignment)
    return TrialFeatures(scanpaths, gaze.sum_per_trial(is_usable) > 0)


ALIGNMENT = FeatureFamily(
    "alignment",
    "Alignment",
    "scanpath similarities within each item",
    lambda _parameters: [Block("similarity", "item", extract_scanpaths)],
)
