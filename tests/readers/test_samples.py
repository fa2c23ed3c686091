"""Fixation detection, on simulated traces with known fixations."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from gazedash.readers.options import ColumnQuestion, DetectionOptions, OptionQuestion
from gazedash.readers.samples import traces
from gazedash.readers.samples.ivt import detect_fixations
from gazedash.tabular import text
from tests.readers.exports import build_draft, get_column

SCREEN = (1000, 800)
DEGREES_PER_PIXEL = np.full(2, 0.03)
TARGETS = np.array([[200, 200], [700, 250], [650, 600], [300, 500], [500, 100]])
PERIOD_MS, SACCADE_MS = 400, 40  # each period is a fixation and then a saccade


def simulate_trace(rate=250, noise=0.5, seed=0):
    """Return the times and the (2, n_samples) positions. `noise` is the SD in pixels."""
    time_ms = np.arange(0, len(TARGETS) * PERIOD_MS - SACCADE_MS, 1000 / rate)
    knots = np.add.outer(np.arange(len(TARGETS)) * PERIOD_MS, [0, PERIOD_MS - SACCADE_MS]).ravel()
    position = np.array([np.interp(time_ms, knots, axis.repeat(2)) for axis in TARGETS.T])
    return time_ms, position + np.random.default_rng(seed).normal(0, noise, position.shape)


def assert_finds_targets(fixations, tolerance_ms=30, origin_ms=0):
    fixations = np.asarray(fixations, float)
    starts = origin_ms + np.arange(len(TARGETS)) * PERIOD_MS
    np.testing.assert_allclose(fixations[:, 2:], TARGETS, atol=12)
    np.testing.assert_allclose(fixations[:, 0], starts, atol=tolerance_ms)
    np.testing.assert_allclose(fixations[:, 1], PERIOD_MS - SACCADE_MS, atol=2 * tolerance_ms)


def get_fixations(draft):
    return draft.tables.fixations[["start_ms", "duration_ms", "x", "y"]]


@pytest.mark.parametrize("rate", [30, 60, 120, 300, 1000, 2000])
@pytest.mark.parametrize("noise", [0.5, 10])
def test_detection_across_rates_and_noise(rate, noise):
    time_ms, position = simulate_trace(rate, noise)
    detection = detect_fixations(np.floor(time_ms), position, DEGREES_PER_PIXEL)
    assert_finds_targets(detection.fixations, tolerance_ms=45)
    assert detection.interval_ms == pytest.approx(1000 / rate, 0.01)
    assert detection.tracking_ratio == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("has_rows", [True, False])
def test_short_gap_is_bridged_and_blink_splits(has_rows):
    time_ms, position = simulate_trace()
    is_lost = (abs(time_ms - 150) < 20) | (abs(time_ms - 980) < 60)
    position[:, is_lost] = np.nan
    rows = ~is_lost | has_rows
    detection = detect_fixations(time_ms[rows], position[:, rows], DEGREES_PER_PIXEL)
    starts, durations = detection.fixations[:, :2].T
    assert len(starts) == len(TARGETS) + 1 and durations[0] > 340
    assert not ((starts < 1040) & (starts + durations > 920)).any()
    assert detection.tracking_ratio == pytest.approx(1 - is_lost.mean())


def test_explicit_threshold_is_not_adapted():
    detection = detect_fixations(*simulate_trace(60, 20), DEGREES_PER_PIXEL, velocity_threshold=5)
    assert detection.threshold == 5 and detection.fixations[:, 1].sum() < 500


def test_wrong_timestamp_does_not_inflate_clock():
    time_ms, position = simulate_trace()
    time_ms[-1] = 1e13
    assert_finds_targets(detect_fixations(time_ms, position, DEGREES_PER_PIXEL).fixations)


def make_sample_table():
    time_ms, (x, y) = simulate_trace()
    return pd.DataFrame({"participant": "p", "item": "a", "time_ms": time_ms, "x": x, "y": y})


def make_vendor_tables():
    t, x, y = (make_sample_table()[name] for name in ("time_ms", "x", "y"))
    u, v = x / SCREEN[0], y / SCREEN[1]
    return {
        "seconds": {"subject": "p", "stimulus": "a", "timestamp": t / 1000, "gazeX": u, "gazeY": v},
        "microseconds": {"subject": "p", "item": "a", "time": t * 1000, "x": x, "y": y},
        "binocular": {
            **{"subject": "p", "item": "a", "time": t},
            **{"left_x": np.nan, "left_y": np.nan, "right_x": x, "right_y": y},
        },
        "Data Viewer": {
            **{"TRIAL_INDEX": 1, "TIMESTAMP": t + 5000, "LEFT_GAZE_X": ".", "LEFT_GAZE_Y": "."},
            **{"RIGHT_GAZE_X": x, "RIGHT_GAZE_Y": y},
        },
        "Pro Lab": {"Recording timestamp": t * 1000, "Gaze point X": x, "Gaze point Y": y},
        "Studio": {"RecordingTimestamp": t, "GazePointX (ADCSpx)": x, "GazePointY (ADCSpx)": y},
        "IDF": {"Time": t * 1000, "Type": "SMP", "Trial": 1, "R POR X [px]": x, "R POR Y [px]": y},
        "BeGaze": {
            "RecordingTime [ms]": t,
            **{"Point of Regard Right X [px]": x, "Point of Regard Right Y [px]": y},
        },
        "Gazepoint": {"TIME(2027/01/04 10:00:00)": t / 1000, "BPOGX": u, "BPOGY": v, "BPOGV": 1},
        "Core": {
            "gaze_timestamp": t / 1000,
            "confidence": 0.9,
            "norm_pos_x": u,
            "norm_pos_y": 1 - v,
        },
        "Cloud": {
            "timestamp [ns]": (t * 1e6).astype(int) + 10**18,
            "gaze x [px]": x,
            "gaze y [px]": y,
        },
        "OGAMA": {"SubjectName": "p", "TrialSequence": 1, "Time": t, "GazePosX": x, "GazePosY": y},
        "iMotions": {"Timestamp": t, "SourceStimuliName": "a", "Gaze X": x, "Gaze Y": y},
    }


@pytest.mark.parametrize("vendor", make_vendor_tables())
def test_sample_exports(read, vendor):
    draft = read(pd.DataFrame(make_vendor_tables()[vendor]).to_csv(index=False), screen=SCREEN)
    assert_finds_targets(get_fixations(draft))


@pytest.mark.parametrize("layout", ["sequential", "interleaved", "reversed", "small blocks"])
def test_row_order_and_blocks(read, layout, monkeypatch):
    table = pd.concat([make_sample_table().assign(participant=name) for name in "pq"])
    if layout == "small blocks":
        monkeypatch.setattr(text, "BLOCK_LENGTH", 4000)
    table = {"interleaved": table.sort_values("time_ms"), "reversed": table[::-1]}.get(
        layout, table
    )
    draft = read(table.to_csv(index=False))
    assert sorted(get_column(draft, "participant")) == ["p"] * 5 + ["q"] * 5
    assert_finds_targets(get_fixations(draft)[5:])


def test_long_trace_is_split_at_saccade(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_LENGTH", 4000)
    monkeypatch.setattr(traces, "MAX_TRACE_LENGTH", 200)
    assert_finds_targets(get_fixations(read(make_sample_table().to_csv(index=False))))


def test_clock_restart_is_second_viewing(read):
    assert read(pd.concat([make_sample_table()] * 2).to_csv(index=False)).study.items == (
        "a",
        "a#2",
    )


def test_eye_column_and_aoi_column(read):
    table = make_sample_table().assign(aoi=lambda t: np.where(t["x"] < 400, "left", None))
    eyes = pd.concat([table.assign(eye="R", x=900), table.assign(eye="L")])
    draft = read(eyes.sort_values("time_ms", kind="stable").to_csv(index=False))
    assert_finds_targets(get_fixations(draft))
    assert get_column(draft, "aoi") == ["left", "", "", "left", ""]


def test_tracking_ratio_and_record(read, tmp_path):
    table = make_sample_table()
    partial = table.assign(item="b")
    partial.loc[: len(table) // 2 - 1, ["x", "y"]] = 0
    content = pd.concat([table, partial, table.assign(item="c", x=-1, y=-1)]).to_csv(index=False)
    detection = DetectionOptions((500, 400), 600)
    with pytest.raises(OptionQuestion, match="--screen"):
        read(content, detection=detection)
    draft = read(content, detection=detection, screen=SCREEN)
    assert draft.tables.trials["tracking_ratio"].tolist() == [1, 0.5, 0]
    description = draft.save(tmp_path / "study").config.fixation_detection
    assert "I-VT" in description and "500 × 400 mm seen from 600 mm" in description
    assert description in (tmp_path / "study" / "import.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("eyes", ["RIGHT", "LEFT\tRIGHT"])
def test_asc_with_samples_only(read, eyes):
    lost_eye = "   .\t   .\t0.0\t" if "LEFT" in eyes else ""
    lines = ["** CONVERTED FROM p.edf", "MSG\t5 DISPLAY_COORDS 0 0 999 799"]
    for trial in (1, 2):
        origin = trial * 10_000
        lines += [f"MSG\t{origin - 5} TRIALID {trial}", f"START\t{origin} \t{eyes}\tSAMPLES"]
        for _, _, time, x, y in make_sample_table().to_numpy():
            lines.append(f"{origin + time:.0f}\t{lost_eye}  {x:.1f}\t  {y:.1f}\t  900.0\t...")
            lines += (
                [f"MSG\t{origin + 900} note", f"INPUT\t{origin + 900}\t1"] if time == 900 else []
            )
        lines.append(f"END\t{origin + 2000} \tSAMPLES")
    draft = read("\n".join(lines) + "\n")
    assert get_column(draft, "item") == ["1"] * 5 + ["2"] * 5
    assert_finds_targets(get_fixations(draft)[5:])
    assert draft.summary["Eye"] == "right" and draft.tables.trials["tracking_ratio"].eq(1).all()


def test_fixation_starts_are_not_samples(read):
    positions = np.random.default_rng(0).uniform(0, 800, (2, 40))
    table = pd.DataFrame({"start": np.arange(40) * 500, "x": positions[0], "y": positions[1]})
    content = table.assign(participant="p", item="a").to_csv(index=False)
    draft = read(content, columns={"duration_ms": "none"})
    assert len(draft.tables.fixations) == 40 and not draft.preview_traces


def test_regular_starts_in_seconds_are_not_samples(read):
    x, y = np.random.default_rng(0).uniform(0, 800, (2, 40))
    table = pd.DataFrame({"start": np.arange(40) / 2, "duration": 0.4, "x": x, "y": y})
    draft = read(table.assign(participant="p", item="a").to_csv(index=False))
    assert get_column(draft, "duration_ms") == [400] * 40


def test_unknown_time_column_question(read):
    content = make_sample_table().rename(columns={"time_ms": "Zeit"}).to_csv(index=False)
    with pytest.raises(ColumnQuestion, match="start_ms=Zeit"):
        read(content)
    assert_finds_targets(get_fixations(read(content, columns={"start_ms": "Zeit"})))


def test_agreement_with_human_coders(shared, tmp_path):
    options = {"screen": (1024, 768), "detection": DetectionOptions((380, 300), 670)}
    draft = build_draft(tmp_path, shared / "samples" / "lund_samples.csv", **options)
    fixations = draft.tables.fixations.astype({"participant": "str"}).sort_values("start_ms")
    labels = pd.read_csv(shared / "samples" / "lund_labels.csv", dtype={"time_ms": float})
    rows = pd.merge_asof(
        labels.sort_values("time_ms"),
        fixations,
        left_on="time_ms",
        right_on="start_ms",
        by="participant",
    )
    is_fixation = rows["time_ms"] < rows["start_ms"] + rows["duration_ms"]
    kappas = [cohen_kappa_score(is_fixation, rows[coder] == 1) for coder in ("coder_1", "coder_2")]
    assert np.mean(kappas) >= 0.86
