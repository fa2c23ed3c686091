import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazedash.study import Config, Tables, assemble, load_study
from tests.study.small import CASES


def parse_table(text):
    return pd.read_csv(io.StringIO(text), sep=";")


def get_labels(study, column="aoi"):
    return study.fixations[column].astype(object).fillna("").tolist()


def locate_points(points, aois):
    fixations = pd.DataFrame(points, columns=["x", "y"]).assign(participant="p", item="i")
    return get_labels(assemble(Tables(fixations, aois=aois.assign(item="i"))))


def test_smallest_overlapping_aoi_wins():
    assert get_labels(load_study(CASES / "overlapping_aois")) == ["panel", "button", "", "legend"]


def test_aois_are_per_item():
    assert get_labels(load_study(CASES / "aois_per_item")) == ["cat", "dog"]


@pytest.mark.parametrize(
    ("outline", "inside", "outside"),
    [
        ("0;0;10;20;;", [(0, 0), (9.99, 19.99)], [(10, 5), (5, 20), (-0.01, 5)]),
        ("0;0;10;20;ellipse;", [(5, 10), (0, 10), (5, 19)], [(1, 1), (9, 19)]),
        (";;;;;0,0 30,0 30,30 15,10 0,30", [(0, 0), (15, 5), (28, 20)], [(15, 20), (30, 5)]),
    ],
)
def test_shape_boundaries(outline, inside, outside):
    aois = parse_table(f"aoi;left;top;right;bottom;shape;points\na;{outline}")
    assert locate_points(inside + outside, aois) == ["a"] * len(inside) + [""] * len(outside)


def test_aoi_size_is_shape_area():
    aois = parse_table(
        "aoi;left;top;right;bottom;shape;points\nbox;0;0;10;9;;\noval;0;0;10;10;ellipse;\n"
        "wedge;;;;;;0,0 11,0 0,11"
    )
    assert locate_points([(4, 4), (7, 7), (9.8, 8.5)], aois) == ["wedge", "oval", "box"]


spans = st.tuples(st.integers(0, 6), st.integers(1, 4))


@given(st.lists(st.tuples(spans, spans), min_size=1, max_size=6))
def test_rectangles_match_reference(sides):
    boxes = [(f"a{9 - n}", x, y, x + w, y + h) for n, ((x, w), (y, h)) in enumerate(sides)]
    points = [(x, y) for x in range(11) for y in range(11)]

    def find_smallest(x, y):
        containing = [
            ((right - left) * (bottom - top), name)
            for name, left, top, right, bottom in boxes
            if left <= x < right and top <= y < bottom
        ]
        return min(containing, default=(0, ""))[1]

    aois = pd.DataFrame(boxes, columns=["aoi", "left", "top", "right", "bottom"])
    assert locate_points(points, aois) == [find_smallest(*point) for point in points]


def test_participant_row_overrides_item_row():
    fixations = parse_table("participant;item;x;y\np;i;5;5\nq;i;5;5\nq;i;25;5\nr;i;5;5")
    aois = parse_table(
        "item;aoi;role;left;top;right;bottom;participant\n"
        "i;a;target;0;0;10;10;\ni;a;;20;0;30;10;q\ni;a;distractor;;;;;r"
    )
    assigned = assemble(Tables(fixations, aois=aois)).fixations
    roles = assigned.groupby("participant")["role"].apply(lambda cells: " ".join(cells)).to_dict()
    assert roles == {"p": "target", "q": "other target", "r": "distractor"}


def test_aoi_column_overrides_outlines():
    fixations = parse_table("participant;item;x;y;aoi\np;i;5;5;b\np;i;5;5;\np;i;;;a")
    aois = parse_table("item;aoi;role;left;top;right;bottom\ni;a;target;0;0;10;10")
    study = assemble(Tables(fixations, aois=aois))
    assert get_labels(study) == ["b", "", "a"]
    assert get_labels(study, "role") == ["other", "other", "target"]


def test_fixation_order():
    rows = "p;i;30;1\np;j;5;4\np;i;10;2\np;j;;5\np;i;10;3\np;j;1;6"
    study = assemble(Tables(parse_table("participant;item;start_ms;x\n" + rows).assign(y=0)))
    assert study.gaze.x.tolist() == [2, 3, 1, 4, 5, 6]
    assert not study.gaze.has_durations and set(study.gaze.duration_ms) == {1}


def test_unusable_fixations_are_counted():
    rows = "100;;5\n0;5;5\n-1;5;5\n;5;5\n100;-1;5\n100;80;5\n100;79.9;59.9\n100;5;60"
    fixations = parse_table("duration_ms;x;y\n" + rows).assign(participant="p", item="i")
    study = assemble(Tables(fixations, config=Config(screen=(80, 60))))
    assert study.dropped == {"no position": 1, "no positive duration": 3}
    assert (len(study.gaze.x), study.gaze.off_screen) == (4, 3)


@given(st.integers(0, 10**6))
def test_invariance_to_row_order_and_ids(seed):
    rng = np.random.default_rng(seed)
    fixations = pd.DataFrame(
        {
            "participant": rng.choice(list("abcdef"), 60),
            "item": rng.choice(list("ij"), 60),
            "start_ms": rng.permutation(60).astype(float),
            **{name: rng.uniform(1, 99, 60) for name in ("duration_ms", "x", "y")},
        }
    )
    renamed = dict(zip("abcdef", rng.permutation(list("uvwxyz")).tolist(), strict=True))
    other = fixations.sample(frac=1, random_state=seed).replace({"participant": renamed})
    first, second = assemble(Tables(fixations)), assemble(Tables(other))
    assert [renamed[name] for name in first.participant_ids] == list(second.participant_ids)
    for name in ("x", "offsets", "trial_participant", "trial_item"):
        np.testing.assert_array_equal(getattr(first.gaze, name), getattr(second.gaze, name))
