import pandas as pd
import pytest

from gazedash.simulate import simulate_test
from gazedash.study import save_study
from gazedash.web.access import Access
from gazedash.web.aois.draft import Area
from gazedash.web.aois.targets import assign_targets
from gazedash.web.app import create_app
from gazedash.web.registry import StudyRegistry

VALID_AREA = {"name": "a", "shape": "rectangle", "box": [0, 0, 10, 10]}
MULTIPART_AOIS = """item,aoi,role,left,top,right,bottom,start_ms,end_ms
item01,eyes,target,0,0,10,10,,500
item01,eyes,target,20,0,30,10,100,
"""


@pytest.fixture
def directory(tmp_path):
    save_study(simulate_test(people=4, items=2), tmp_path / "study")
    return tmp_path / "study"


def make_client(directory, **access):
    app = create_app(StudyRegistry([directory]), Access(**access), precompute=False)
    return app.server.test_client()


def post_layout(directory, item, areas, **access):
    body = {"layouts": {item: areas}, "originalLayouts": {}, "overwrite": True}
    return make_client(directory, **access).post("/aois/save?study=study", json=body)


@pytest.mark.parametrize(
    ("item", "areas", "message"),
    [
        ("item09", [VALID_AREA], "no fixations on an item called 'item09'"),
        ("item01", [VALID_AREA, VALID_AREA], "2 identical AOIs called 'a'"),
        ("item01", [VALID_AREA | {"name": ""}], "length >= 1"),
        ("item01", [VALID_AREA | {"name": "a "}], "would not be read back"),
        ("item01", [VALID_AREA | {"role": "answer"}], "answer"),
        ("item01", [VALID_AREA | {"box": [10, 0, 10, 10]}], "left < right"),
        ("item01", [VALID_AREA | {"box": [0, 0, 1e30, 10]}], "<= 1000000"),
        ("item01", [VALID_AREA | {"box": [0, 0, float("nan"), 10]}], "malformed"),
        ("item01", [VALID_AREA | {"shape": "polygon"}], "does not match shape"),
        ("item01", [{"name": "a", "shape": "polygon", "points": [[0, 0]] * 3}], "not a polygon"),
    ],
)
def test_invalid_layout_is_rejected_without_writing(directory, item, areas, message):
    expected = (directory / "aois.csv").read_bytes()
    response = post_layout(directory, item, areas)
    assert (response.status_code, message in response.text) == (400, True), response.text
    assert (directory / "aois.csv").read_bytes() == expected


def test_read_only_server_does_not_save(directory):
    expected = (directory / "aois.csv").read_bytes()
    assert post_layout(directory, "item01", [VALID_AREA], writable=False).status_code == 405
    assert (directory / "aois.csv").read_bytes() == expected


def test_names_round_trip(directory):
    names = ["007", "NA", 'a, "b"', "größe; 2"]
    areas = [VALID_AREA | {"name": name} for name in names]
    items = post_layout(directory, "item02", areas).json["items"]
    assert [area["name"] for area in items[1]["areas"]] == names
    assert len(items[0]["areas"]) == 6


def test_parts_and_time_limits_round_trip(directory):
    (directory / "aois.csv").write_text(MULTIPART_AOIS)
    expected = pd.read_csv(directory / "aois.csv")
    areas = make_client(directory).get("/aois/open?study=study").json["items"][0]["areas"]
    assert post_layout(directory, "item01", areas).status_code == 200
    actual = pd.read_csv(directory / "aois.csv")[expected.columns]
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False)


def test_approximate_answer_needs_acceptance():
    areas = [Area("stem"), Area("option_A"), Area("option_B")]
    layouts, key = {"q1": areas, "q2": areas}, {"q1": "B", "q2": "a"}
    result = assign_targets(layouts, key, accept_suggestions=False)
    assert (result.layouts, result.suggestions) == ({}, "'B' as 'option_B', 'a' as 'option_A'")
    result = assign_targets(layouts, key, accept_suggestions=True)
    assert [area.role for area in result.layouts["q1"]] == [None, "distractor", "target"]


@pytest.mark.parametrize(
    ("names", "responses"),
    [
        (["Q", "A", "B", "C"], []),
        (["area 1", "area 2", "area 3", "area 4"], []),
        (["stem", "optA", "optB", "optC"], []),
        (["stem", "cat", "dog", "owl"], ["cat", "dog", "Owl"]),
    ],
)
def test_options_that_are_never_correct_become_distractors(names, responses):
    boxes = [(0, 0, 300, 90), *((left, 100, left + 90, 190) for left in (0, 100, 200))]
    areas = [Area(name, shape="rectangle", box=box) for name, box in zip(names, boxes, strict=True)]
    result = assign_targets({"q1": areas}, {"q1": names[1]}, False, responses)
    expected = [None, "target", "distractor", "distractor"]
    assert [area.role for area in result.layouts["q1"]] == expected
    assert result.note == f"Still without a role: {names[0]}."
