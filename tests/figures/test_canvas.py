from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from gazedash.figures.canvas import build_canvas, make_canvas_layout
from gazedash.study import Config, Tables, assemble

FIXATIONS = pd.DataFrame({"participant": "a", "item": "i", "x": [10.0, 60], "y": [10.0, 20]})


def build_layout(study, image_source=None):
    return make_canvas_layout(build_canvas(study, "i", image_source))


def test_aoi_shapes_are_drawn_within_data_extent():
    aois = pd.DataFrame(
        {
            **{"item": "i", "aoi": ["box", "oval", "wedge"], "left": [0, 50, None]},
            **{"top": [0, 0, None], "right": [40, 90, None], "bottom": [40, 40, None]},
            "shape": [None, "ellipse", "polygon"],
            "points": [None, None, "100,0 200,0 150,100"],
        }
    )
    layout = build_layout(assemble(Tables(FIXATIONS, aois=aois)))
    assert [shape["type"] for shape in layout["shapes"]] == ["rect", "rect", "circle", "path"]
    assert (layout["xaxis"]["range"], layout["yaxis"]["range"]) == ([-10, 210], [110, -10])


def test_each_aoi_part_is_drawn_with_its_time_limits():
    aois = pd.DataFrame(
        {
            **{"item": "i", "aoi": "eyes", "left": [0, 30, 60], "right": [20, 50, 80]},
            **{"top": 0, "bottom": 30, "start_ms": [None, None, 1500], "end_ms": [None, 500, None]},
        }
    )
    shapes = build_layout(assemble(Tables(FIXATIONS, aois=aois)))["shapes"][1:]
    assert {shape["x0"]: (shape["label"]["text"], shape["line"]["dash"]) for shape in shapes} == {
        0: ("eyes", "solid"),
        30: ("eyes (0–0.5 s)", "dash"),
        60: ("eyes (from 1.5 s)", "dash"),
    }


@pytest.mark.parametrize(
    ("orientation", "expected"), [(1, (50, 70, 100, 60)), (6, (70, 50, 60, 100))]
)
def test_image_keeps_aspect_ratio(tmp_path, orientation, expected):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new("RGB", (100, 60)).save(tmp_path / "i.jpg", exif=exif)
    study = assemble(Tables(FIXATIONS, config=Config(screen=(200, 200))))
    (image,) = build_layout(replace(study, stimuli={"i": tmp_path / "i.jpg"}), "i.jpg")["images"]
    assert (image["x"], image["y"], image["sizex"], image["sizey"]) == expected


def test_data_extent_excludes_far_outliers():
    x = np.append(np.linspace(100, 900, 97), [30_000] * 3)
    study = assemble(Tables(pd.DataFrame({"participant": "a", "item": "i", "x": x, "y": 300.0})))
    assert 900 < build_layout(study)["xaxis"]["range"][1] < 3000
