import pytest

from tests.readers.exports import build_draft, get_column, write_files
from tests.study.small import CASES


def make_asc(*events):
    """Format events 1,000 ms apart: "TRIALID a", "START", "L 200" (a fixation) or "END"."""
    lines = ["** CONVERTED FROM p.edf"]
    for number, event in enumerate(events):
        time, (word, _, rest) = 1000 * number, event.partition(" ")
        if word in ("L", "R"):
            lines.append(f"EFIX {word}   {time}\t{time + 1}\t{rest}\t  50.0\t  50.0\t  900")
        elif word in ("START", "END", "EFIX"):
            lines.append(f"{word}\t{time} {rest}")
        else:
            lines.append(f"MSG\t{time} {event}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("events", "items"),
    [
        ("TRIALID a|START|L 1|END|START|L 2|END|TRIALID b|START|L 3", "a a b"),
        ("TRIALID a|START|L 1|TRIALID b|START|L 2|END", "a b"),
        ("START|L 1|TRIALID a|L 2|END|START|L 3|TRIALID b|L 4|END", "a a b b"),
        ("START|TRIALID a|L 1|TRIALID b|L 2|END", "a b"),
        ("TRIALID a|L 1|TRIALID a|L 2|-3 TRIALID b c|L 3", "a a#2 b c"),
        ("START|L 1|END|START|L 2|END", "block 1 block 2"),
        ("TRIALID 1|START|L 1|END|!V TRIAL_VAR item cat|TRIALID 2|START|L 2", "cat trial 2"),
        ("TRIAL_VAR_LABELS n item|TRIALID 1|START|L 1|END|!V TRIAL_VAR_DATA 4 cat", "cat"),
    ],
)
def test_trial_assignment(tmp_path, events, items):
    draft = build_draft(tmp_path, write_files(tmp_path, {"p.asc": make_asc(*events.split("|"))}))
    assert " ".join(get_column(draft, "item")) == items


@pytest.mark.parametrize(
    ("events", "durations", "trials"),
    [
        ("START|L 1|TRIALID a|L 2|TRIAL_RESULT 0|L 3|TRIALID b|L 4|TRIAL_RESULT 0|L 5", [2, 4], 2),
        ("START|L 1|start_trial|L 2|stop_trial|L 3|start_trial|L 4|END", [2, 4], 2),
        ("START|start_trial|L 1|END|START|start_trial|L 2|END", [1, 2], 2),
        ("TRIALID a|START|start_trial|L 1|END|TRIAL_RESULT 0|START|L 2|END", [1], 1),
        ("TRIALID a|TRIAL_RESULT 0|START|L 1|END", [1], 1),
    ],
)
def test_fixations_between_trials_are_excluded(tmp_path, events, durations, trials):
    draft = build_draft(tmp_path, write_files(tmp_path, {"p.asc": make_asc(*events.split("|"))}))
    assert (get_column(draft, "duration_ms"), len(draft.study.items)) == (durations, trials)
    assert draft.excluded["between trials"] == events.count("|L ") - len(durations)


def test_eye_selection(tmp_path):
    for eye, total in ((None, 500), ("right", 494)):
        draft = build_draft(tmp_path, CASES / "binocular.asc", eye=eye)
        facts = draft.summary
        assert (sum(get_column(draft, "duration_ms")), facts["Eye"]) == (total, eye or "left")
        assert facts["Left out"] == "2 fixations of the other eye"
    events = "TRIALID a|START|L 100|R 500|END|START|L 200|END|TRIALID b|START|R 300"
    draft = build_draft(tmp_path, write_files(tmp_path, {"p.asc": make_asc(*events.split("|"))}))
    assert get_column(draft, "duration_ms") == [500, 200, 300]


def test_damaged_lines_are_counted(tmp_path):
    text = make_asc("TRIALID a", "L 100", "L 1x0", "L 300").removesuffix("0.0\t  900\n")
    draft = build_draft(tmp_path, write_files(tmp_path, {"p.asc": text}))
    assert (get_column(draft, "duration_ms"), draft.excluded) == ([100], {"on damaged lines": 2})


def test_outcomes_from_trial_variables(tmp_path):
    trials = build_draft(tmp_path, CASES / "vars_after_end.asc").tables.trials
    assert trials[["item", "correct"]].to_numpy().tolist() == [
        ["first item", 1],
        ["second item", 0],
    ]


def test_inline_interest_areas(tmp_path):
    study = build_draft(tmp_path, CASES / "inline_iarea.asc").save(tmp_path / "study")
    labels = study.fixations["aoi"].astype(object).fillna("").tolist()
    assert labels == ["top left box", "oval", "", "wedge"]


def test_interest_area_files_per_participant(tmp_path):
    files = {
        f"{participant}.asc": make_asc(
            "TRIALID a",
            f"-16 !V IAREA FILE ..\\..\\runtime\\dataviewer\\{participant}\\aoi\\IA_1.ias",
            "L 9",
        )
        for participant in "pqr"
    }
    for participant, left in (("p", 0), ("q", 60)):
        files[f"runtime/dataviewer/{participant}/aoi/IA_1.ias"] = (
            f"# comment\n0 RECTANGLE\t1\t{left}\t0\t99\t99\tthe\nELLIPSE 2 200 0 300 99 the\n"
        )
    draft = build_draft(tmp_path, write_files(tmp_path / "data", files))
    rows = draft.tables.aois.fillna("")[["aoi", "participant", "left"]].to_numpy().tolist()
    assert sorted(rows) == [["the (1)", "p", 0], ["the (1)", "q", 60], ["the (2)", "", 200]]
    assert "r.asc: 1 interest area file not found" in draft.notes[0]


def test_href_events_use_screen_position(tmp_path):
    text = (
        make_asc("START") + "EVENTS\tHREF\tLEFT\nEFIX L 1 199 200 -1653.0 5232.0 900 50.5 60 900\n"
    )
    draft = build_draft(tmp_path, write_files(tmp_path, {"p.asc": text}))
    assert [get_column(draft, name) for name in ("duration_ms", "x", "y")] == [[200], [50.5], [60]]
