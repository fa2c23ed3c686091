import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gazedash.analysis.spaces import assign_screen_states
from gazedash.errors import InputError
from gazedash.simulate import (
    KINDS,
    NULL_MEASURES,
    PLANTED_TRANSITIONS,
    demos,
    ensure_demo_studies,
    simulate_scenes,
    simulate_test,
)
from gazedash.simulate.puzzles import CELL_SIZE, GRIDS, make_puzzles
from gazedash.simulate.scenes import make_scenes
from gazedash.study import assemble, load_study
from gazedash.study.gaze import QUESTION, TARGET

N_PARTICIPANTS = 1500
NULL_R_BOUND = 4 / N_PARTICIPANTS**0.5  # four standard errors of r


def correlate(a, b):
    return pd.Series(np.asarray(a, float)).corr(pd.Series(np.asarray(b, float)))


def average_trials(gaze, per_trial):
    return np.bincount(gaze.trial_participant, per_trial) / np.bincount(gaze.trial_participant)


def compute_gaze_features(gaze):
    lengths = np.diff(gaze.offsets)
    means = [gaze.role == QUESTION, gaze.role == TARGET, gaze.duration_ms, gaze.x]
    return [
        average_trials(gaze, v)
        for v in (lengths, *(gaze.sum_per_trial(m) / lengths for m in means))
    ]


def correlate_last_look(study):
    gaze = study.gaze
    ends_on_target = gaze.role[gaze.offsets[1:] - 1] == TARGET
    return correlate(ends_on_target, study.outcomes[gaze.trial_participant, gaze.trial_item])


def compute_transition_rate(gaze, planted):
    state = assign_screen_states(gaze, planted.space, 10).state + 1
    participant_index = gaze.expand_to_fixations(gaze.trial_participant)[:-1]
    sent = state[:-1] == planted.sender
    return np.bincount(participant_index, sent & (state[1:] == planted.receiver)) / np.bincount(
        participant_index, sent
    )


@pytest.mark.parametrize("simulate", [simulate_test, simulate_scenes])
def test_simulation_is_seeded_and_realistic(simulate):
    tables = simulate(items=6)
    pd.testing.assert_frame_equal(tables.fixations, simulate(items=6).fixations)
    assert not tables.fixations.equals(simulate(items=6, seed=1).fixations)
    study = assemble(tables)
    gaze = study.gaze
    gaps = np.delete(np.diff(gaze.start_ms) - gaze.duration_ms[:-1], gaze.offsets[1:-1] - 1)
    assert tables.config.simulated
    assert gaps.min() >= 20
    assert 200 < np.median(gaze.duration_ms) < 300
    assert 20 < len(gaze.x) / gaze.n_trials < 40
    assert study.tracking_ratio.min() < 0.7 < np.median(study.tracking_ratio) < 0.9


@pytest.mark.parametrize("simulate", [simulate_test, simulate_scenes])
def test_size_limits(simulate):
    assert assemble(simulate(people=1, items=1)).gaze.n_trials == 1
    for options in {"people": 0}, {"items": 0}, {"effect": float("nan")}:
        with pytest.raises(InputError):
            simulate(**options)


def test_null_effect_gaze_is_independent_of_outcomes():
    study = assemble(simulate_test(N_PARTICIPANTS, 15, effect=0))
    reached = np.isfinite(study.outcomes).sum(axis=1)
    assert correlate(reached, study.scores) > NULL_R_BOUND
    for feature in compute_gaze_features(study.gaze):
        for outcome in study.scores, reached, study.measures["intellect"]:
            assert abs(correlate(feature, outcome)) < NULL_R_BOUND
    assert abs(correlate(study.scores, study.measures["intellect"])) < NULL_R_BOUND
    assert abs(correlate_last_look(study)) < 4 / study.gaze.n_trials**0.5


def test_last_look_is_independent_of_effect():
    study = assemble(simulate_test(N_PARTICIPANTS, 9, effect=0, last_look=1))
    assert correlate_last_look(study) > 0.85
    assert abs(correlate(compute_gaze_features(study.gaze)[1], study.scores)) < NULL_R_BOUND


def test_planted_style_and_time_limit():
    study = assemble(simulate_test(N_PARTICIPANTS, 15))
    lengths, on_question, *_ = compute_gaze_features(study.gaze)
    assert correlate(on_question, study.scores) > 0.4
    assert correlate(lengths, np.isfinite(study.outcomes).sum(axis=1)) < -0.3
    assert correlate(study.scores, study.measures["intellect"]) > NULL_R_BOUND


@pytest.mark.parametrize("effect", [0, 1])
def test_planted_transitions_correlate_with_their_measures(effect):
    study = assemble(simulate_scenes(N_PARTICIPANTS, 10, effect))
    null_r_bound = 4 / study.measures.count().min() ** 0.5
    for planted in PLANTED_TRANSITIONS:
        rate = compute_transition_rate(study.gaze, planted)
        sign = planted.sign * (-1 if planted.measure in study.config.lower_is_better else 1)
        signed_r = sign * correlate(rate, study.measures[planted.measure])
        assert signed_r > 0.5 if effect else abs(signed_r) < null_r_bound
        assert all(
            abs(correlate(rate, study.measures[null])) < null_r_bound for null in NULL_MEASURES
        )


def test_only_target_completes_pattern():
    for puzzle in make_puzzles(90, seed=3):
        columns = GRIDS[puzzle.block][1]
        is_solution = []
        for option in puzzle.options:
            grid = np.reshape([*puzzle.cells[:-1], option], (-1, columns, 3))
            steps = np.diff(grid, axis=1) % 3
            is_solution.append(bool((steps == steps[0, 0]).all()))
        assert is_solution == [index == puzzle.target for index in range(5)]


def test_target_aoi_contains_solution_image():
    aois, images = simulate_test(2, 12, seed=4).aois, KINDS["test"].draw(12, 4)
    for puzzle in make_puzzles(12, 4)[:4]:
        image = np.array(Image.open(io.BytesIO(images[f"{puzzle.name}.png"])))

        def crop_figure(x, y, image=image, half=CELL_SIZE // 2 - 10):
            return image[int(y) - half : int(y) + half, int(x) - half : int(x) + half]

        repeated = crop_figure(*puzzle.centers[1])  # the fifth of a cycle of three
        for aoi in aois[(aois["item"] == puzzle.name) & (aois["role"] != "question")].itertuples():
            option = crop_figure((aoi.left + aoi.right) / 2, (aoi.top + aoi.bottom) / 2)
            assert np.array_equal(option, repeated) == (aoi.role == "target")


def test_scene_fixations_are_on_objects():
    points = simulate_scenes(20, 1, seed=2).fixations[["x", "y"]].to_numpy()
    nearest = np.linalg.norm(points[:, None] - make_scenes(1, 2)[0].centers, axis=2).min(axis=1)
    assert (nearest < 54).mean() > 0.85


def test_training_is_planted_and_sound_is_null():
    study = assemble(simulate_test(N_PARTICIPANTS, 9))
    gaze = study.gaze
    question_share = gaze.sum_per_trial(gaze.role == QUESTION) / np.diff(gaze.offsets)
    is_coached = study.groups["training"] == "coached"
    assert correlate(is_coached, average_trials(gaze, question_share)) > 0.3
    assert abs(correlate(is_coached, study.scores)) < NULL_R_BOUND
    sound = study.conditions["sound"].codes[gaze.trial_participant, gaze.trial_item]
    assert abs(correlate(sound, question_share)) < 4 / gaze.n_trials**0.5


@pytest.mark.parametrize("effect", [0, 1])
def test_task_is_planted_and_site_is_null(effect):
    study = assemble(simulate_scenes(300, 6, effect))
    gaze = study.gaze
    sky_share = gaze.sum_per_trial(gaze.y < 288) / np.diff(gaze.offsets)
    task = study.conditions["task"].codes
    assert (task.sum(axis=1) == 3).all()
    r = correlate(task[gaze.trial_participant, gaze.trial_item], sky_share)
    assert r > 0.3 if effect else abs(r) < 4 / gaze.n_trials**0.5
    site = study.groups["site"].cat.codes
    assert abs(correlate(site, average_trials(gaze, sky_share))) < 4 / 300**0.5


@pytest.fixture
def small_demos(monkeypatch, tmp_path):
    monkeypatch.setenv("GAZEDASH_CACHE", str(tmp_path))
    monkeypatch.setattr(demos, "write_simulated", partial(demos.write_simulated, people=9, items=2))


def test_demo_creation_is_concurrent_and_restores_missing_files(small_demos):
    with ThreadPoolExecutor(2) as pool:
        directories, other = pool.map(lambda _: ensure_demo_studies(), range(2))
    assert directories == other
    assert [directory.name for directory in directories] == ["simulated-test", "simulated-scenes"]
    for study in map(load_study, directories):
        assert set(study.stimuli) == set(study.items)

    (directories[0] / "fixations.csv").unlink()
    (directories[0] / "aois.csv").write_text("item,aoi")
    assert ensure_demo_studies() == directories
    assert (directories[0] / "fixations.csv").exists()
    assert (directories[0] / "aois.csv").read_text() == "item,aoi"


def test_only_unmodified_old_demos_are_deleted(small_demos, monkeypatch, tmp_path):
    edited, unmodified = ensure_demo_studies()
    (edited / "aois.csv").write_text("item,aoi")
    user_paths = [tmp_path / "demo" / name for name in ("a.txt", "0123abcd/simulated-test/b.csv")]
    for path in user_paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("user data")
    monkeypatch.setattr(demos, "_compute_generator_version", lambda: "ffffffff")
    assert all(directory.exists() for directory in ensure_demo_studies())
    assert not unmodified.exists()
    assert all(path.exists() for path in [*user_paths, edited / "fixations.csv"])
