"""Each family's trial values, and their pooling, against plain references."""

import numpy as np
import pandas as pd
import pytest

from gazedash.analysis.features import aoi, density, oculomotor, protocol, sr_cells
from gazedash.analysis.features.parameters import build_feature_parameters
from gazedash.analysis.features.registry import list_family_blocks
from gazedash.analysis.models.decomposition import GazeFeatures, list_candidates
from gazedash.results.alignment import get_default_alphabet
from gazedash.settings import DEFAULTS
from gazedash.simulate.null_designs import simulate_design
from gazedash.study import Study

TRAINING = np.arange(20) % 5 > 0


def make_single_batch(gaze):
    parameters = build_feature_parameters(gaze, DEFAULTS)
    return protocol.make_batch(gaze, parameters, slice(0, gaze.n_items))


def make_trial_batch(**columns):
    fixations = pd.DataFrame({"participant": "p", "item": "i", **columns})
    return make_single_batch(Study.from_dataframes(fixations, screen=(1000, 500)).gaze)


def get_first_trial(features):
    return dict(zip(features.names, features.values[0], strict=True))


@pytest.fixture(scope="module")
def gaze():
    return simulate_design("sparse", 0, 20, 6).gaze


@pytest.fixture(scope="module")
def accumulators(gaze):
    parameters = build_feature_parameters(gaze, DEFAULTS)
    return GazeFeatures(gaze, parameters, np.array([~TRAINING, TRAINING])).accumulators


def test_oculomotor_features_of_a_known_trial():
    durations = np.array([90, 135, 90, 5000])
    batch = make_trial_batch(duration_ms=durations, x=[100, 235, 370, 235], y=250)
    values = get_first_trial(oculomotor.extract_durations(batch))
    assert values["mean log duration"] == pytest.approx(np.log(durations).mean())
    assert values["SD of log duration"] == pytest.approx(np.log(durations).std())
    shares = [value for name, value in values.items() if name.startswith("fixations near")]
    assert shares == pytest.approx([0, 0.5, 0.25, 0, 0, 0, 0, 0.25])

    values = get_first_trial(oculomotor.extract_directions(batch))
    assert values["rightward against leftward saccades"] == pytest.approx(1 / 3)
    assert values["horizontal against vertical saccades"] == pytest.approx(1)
    assert values["onward against return saccades"] == pytest.approx(0)
    assert values["leftward saccades near 13.5% of the width"] == pytest.approx(1 / 3, abs=0.01)
    values = get_first_trial(oculomotor.extract_positions(batch))
    assert values["distance from the centre"] == pytest.approx((0.4 + 0.265 + 0.13 + 0.265) / 4)


def test_aoi_metrics_of_a_known_trial():
    batch = make_trial_batch(duration_ms=[100, 200, 100], aoi=["a", "b", "a"])
    expected = [0, 0, 0, 0.5**0.5, 0.875, 0.875, 0.5**0.5, 0.5, 0.5]
    assert aoi.extract_aoi_metrics(batch).values.toarray()[0] == pytest.approx(expected)


def test_sr_cell_names_match_their_values():
    batch = make_trial_batch(duration_ms=100, aoi=["b", "a", "b"])
    values = get_first_trial(sr_cells.extract_srs("aois", batch))
    assert {name for name, value in values.items() if value} == {
        f"a → b, γ {gamma:g}" for gamma in sr_cells.GAMMAS
    }


@pytest.mark.parametrize("blur", density.BLURS)
def test_root_map_product_is_the_bhattacharyya_coefficient(blur):
    x = [406.25, 456.25]
    maps = [
        density.compute_root_maps(make_trial_batch(duration_ms=[100], x=[one], y=[256.25]), blur)
        for one in x
    ]
    expected = np.exp(-((0.05 / blur) ** 2) / 8)
    assert maps[0].values[0] @ maps[1].values[0] == pytest.approx(expected, abs=1e-3)


def test_item_kernel_equals_centered_inner_products(gaze, accumulators):
    maps = density.compute_root_maps(make_single_batch(gaze), 0.05).values
    features = np.zeros((20, gaze.n_items, maps.shape[1]))
    for item in range(gaze.n_items):
        trials = gaze.get_trial_slice(item)
        participant = gaze.trial_participant[trials]
        mean = maps[trials][TRAINING[participant]].mean(axis=0)
        features[participant, item] = maps[trials] - mean
    features = features.reshape(20, -1) / np.sqrt(np.bincount(gaze.trial_participant))[:, None]
    kernel = accumulators["density, 5% blur"].compute_kernel(1)
    assert kernel == pytest.approx(features @ features[TRAINING].T)


def compute_reference_features(gaze, values):
    """Fit participant and item indicators to the training trials by least squares."""
    is_training = TRAINING[gaze.trial_participant]
    participants, items = np.eye(20)[gaze.trial_participant], np.eye(6)[gaze.trial_item]
    design = np.hstack([participants, items])[is_training]
    coefficients, _, rank, _ = np.linalg.lstsq(design, values[is_training])
    residual_variance = ((values[is_training] - design @ coefficients) ** 2).sum(axis=0)
    residual_variance /= len(design) - rank
    counts = participants.sum(axis=0)
    effects = participants.T @ (values - items @ coefficients[20:]) / counts[:, None]
    effects -= effects[TRAINING].mean(axis=0)
    variance = effects[TRAINING].var(axis=0)
    reliability = 1 - residual_variance * np.mean(1 / counts[TRAINING]) / variance
    return (effects / variance**0.5).clip(-3, 3) * reliability.clip(0.02, 1)


def test_shared_features_equal_two_way_least_squares(gaze, accumulators):
    values = oculomotor.extract_positions(make_single_batch(gaze)).values[:, :6]
    features = accumulators["positions"].encode(1)[1]
    assert features[:, :6] == pytest.approx(compute_reference_features(gaze, values))
    assert not features[:, 6].any(), "nobody looks off the screen"


def test_typicality_excludes_the_participant_and_the_test_set(gaze, accumulators):
    maps = density.compute_root_maps(make_single_batch(gaze), 0.02).values
    overlaps = np.empty((gaze.n_trials, 1))
    for trial, item in enumerate(gaze.trial_item):
        others = (gaze.trial_item == item) & TRAINING[gaze.trial_participant]
        others[trial] = False
        overlaps[trial] = maps[trial] @ maps[others].mean(axis=0)
    features = accumulators["typicality"].encode(1)[1]
    assert features[:, :1] == pytest.approx(compute_reference_features(gaze, overlaps))


def test_shared_features_do_not_reveal_the_stimulus_list():
    gaze = simulate_design("lists", 0, 20, 6, effect=1).gaze
    features = GazeFeatures(gaze, build_feature_parameters(gaze, DEFAULTS), np.ones((1, 20), bool))
    values = features.accumulators["roles"].encode(0)[1]
    assert values.std(axis=0).max() > 0.1
    assert np.abs(values[gaze.trial_index[:, 0] >= 0].mean(axis=0)).max() < 0.02


def test_candidate_priors_and_block_weights_sum_to_one(gaze):
    blocks = list_family_blocks(build_feature_parameters(gaze, DEFAULTS))
    families = {name: [block.name for block in members] for name, members in blocks.items()}
    names = [name for members in families.values() for name in members]
    assert len(families) == 6 and len(set(names)) == len(names)
    for subset in (families, {"aoi": families["aoi"]}):
        candidates = list_candidates(subset)
        assert sum(one.prior for one in candidates) == pytest.approx(1)
        assert [sum(one.block_weights) for one in candidates] == pytest.approx(
            [1] * len(candidates)
        )


def test_default_alphabet_equals_the_pages_default():
    x = np.random.default_rng(0).uniform(0, 1000, 60)
    fixations = pd.DataFrame({"participant": np.arange(60) // 10, "item": "i", "x": x, "y": 250})
    whole_screen = {"item": ["i"], "aoi": "all", "left": 0, "top": 0, "right": 1000, "bottom": 500}
    study = Study.from_dataframes(fixations, aois=pd.DataFrame(whole_screen), screen=(1000, 500))
    assert build_feature_parameters(study.gaze, DEFAULTS).alphabet == "grid"
    assert get_default_alphabet(study) == "grid"
