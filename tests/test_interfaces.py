"""The page, its CSV and Code buttons, `export`, the report and Python give one answer."""

import base64
import gzip
import io
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from click.testing import CliRunner

import gazedash
from gazedash.cache import get_default_store
from gazedash.cli import main
from gazedash.export import to_csv
from gazedash.report import page as report_page
from gazedash.settings import FIELD_TYPES
from gazedash.simulate.null_designs import simulate_design_tables
from gazedash.study import save_study
from gazedash.views import PAGES
from gazedash.views.present import render_panel, to_json
from gazedash.views.shared import SELECTION_CONTROLS
from gazedash.views.view import View
from gazedash.web.access import Access
from gazedash.web.app import create_app
from gazedash.web.query import build_link
from gazedash.web.registry import StudyRegistry

# Every control of every page, off its default.
STATE = {
    **{"shuffles": 199, "model_shuffles": 39, "splits": 3, "folds": 4, "seed": 5},
    **{"exclude": ["3"], "min_tracking": 0.05, "min_duration_ms": 90, "max_duration_ms": 2000},
    **{"window_start_ms": 50, "window_end_ms": 9000, "where": ["site=north,south"]},
    **{"covariates": ["age"], "cluster_column": "family", "score_aggregation": "mean"},
    **{"adjust_items": False, "correct_offsets": True, "alphabet": "aois", "bins": 30},
    **{"alignment": "global", "k": 3, "trim": 0.3, "fdr": 0.9, "list_size": 6, "rounds": 2},
    **{"border_percent": 15, "grid_rows": 2, "grid_columns": 2, "hotspots": 3, "drop_first": False},
    **{"measure": "band", "measure_set": "group:cognitive", "level": "mid", "items": "all"},
    **{"space": "vertical", "more_spaces": ["roles"], "alpha": 0.4, "gamma": 0.7},
    **{"item": "item02", "participant": "10", "informative": True, "compare_by": "band"},
    **{"model": "gaze + cognitive", "group": "cognitive", "metric": "fixation_count"},
    **{"compare": "score"},
}
pytestmark = pytest.mark.filterwarnings("ignore::gazedash.DataQualityWarning")
PANELS = {
    f"{page.slug}-{panel.name}": (page, panel) for page in PAGES.values() for panel in page.panels
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Ids are 1, 2, 3…, and one column identifies the participants."""
    tables = simulate_design_tables("timed", seed=2, n_participants=36, n_items=6, effect=2)
    ids = {name: str(number) for number, name in enumerate(tables.participants["participant"], 1)}
    for table in (tables.fixations, tables.trials, tables.participants):
        table["participant"] = table["participant"].map(ids)
    tables.trials["block"] = np.where(tables.trials["item"] < "item03", "first", "second")
    tables.trials["rt_ms"] = 6000.0
    participants, rng = tables.participants, np.random.default_rng(0)
    participants["band"] = pd.qcut(participants["ability"], 3, ["low", "mid", "top"]).astype("str")
    participants["site"] = ["east", *rng.choice(["north", "south"], 35)]
    participants["age"] = rng.normal(30, 5, 36)
    participants["family"] = np.maximum(np.arange(36), 3) + 500.0
    participants["student_number"] = 73_400_000.0 + 911 * np.arange(36)
    config = msgspec.structs.replace(tables.config, groups={"cognitive": ("ability", "noise")})
    directory = tmp_path_factory.mktemp("interfaces") / "my study"
    save_study(replace(tables, config=config), directory)
    return gazedash.load_study(directory, warn=False)


@pytest.fixture(scope="module")
def download(study):
    registry = StudyRegistry([study.directory])
    client = create_app(registry, Access(), precompute=False).server.test_client()
    state = {name: str(v).lower() if isinstance(v, bool) else v for name, v in STATE.items()}
    query = build_link("", state | {"study": next(iter(registry.get_names()))})[1:]

    def get_response(path):
        response = client.get(path + query)
        assert response.status_code == 200, response.text
        return response

    return get_response


@pytest.fixture(scope="module")
def report(download):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report_page, "CONTROLS", {})
        html = download("/report.html").text
    data = re.search(r'id="data"[^>]*>([^<]*)<', html)[1]
    return html, json.loads(gzip.decompress(base64.b64decode(data)))


def read_csv(text):
    return pd.read_csv(io.StringIO(text), dtype={"participant": str})


def assert_rows_in(displayed, exported):
    """Every displayed row is an exported row, in the columns that they share."""
    columns = [name for name in displayed if name in exported]
    assert columns
    rows = [
        {tuple(map(str, row)) for row in table[columns].astype(object).fillna("").to_numpy()}
        for table in (displayed, exported)
    ]
    assert rows[0] <= rows[1]
    for name in ("p_adjusted", "verdict"):
        assert name in exported or name not in displayed


def test_state_moves_every_control(study):
    default, moved = View(study), View(study, STATE)
    for page in PAGES.values():
        for control in (*page.controls_by_name.values(), *SELECTION_CONTROLS):
            if control.name in FIELD_TYPES and control.name != "items":
                assert control.name in STATE
                assert getattr(moved.settings, control.name) != getattr(
                    default.settings, control.name
                )


@pytest.mark.parametrize("name", PANELS)
def test_panel_is_equal_in_every_interface(study, download, report, name, tmp_path, monkeypatch):
    page, panel = PANELS[name]
    view = View(study, STATE, get_default_store())
    content = render_panel(panel, view)
    (chapter,) = (chapter for chapter in report[1]["pages"] if chapter["slug"] == page.slug)
    (variant,) = chapter["variants"].get(panel.name, [{}])
    assert not isinstance(content, gazedash.Unavailable), content
    if name == "successor-loadings":  # empty unless the measure is a general factor
        assert content.table is None
        return
    snippets = download(f"/reproduce/{page.slug}/{panel.name}").json
    namespace = {}
    exec(snippets["python"], namespace)
    if content.figure is not None and view.accessed_settings <= view.scope_settings:
        expected = go.Figure(content.figure).to_dict()["data"]
        assert to_json(namespace["figure"].to_dict()["data"]) == to_json(expected)
    if panel.name == "answer" and page.slug not in ("study", "scanpaths"):
        assert namespace["result"].verdict == content.text == variant["text"]
    if panel.export is None:
        assert content.table is None
        return

    csv = download(f"/table/{page.slug}/{panel.name}").text
    assert to_csv(namespace["table"], study) == csv
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, shlex.split(snippets["command"])[1:], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert Path(f"tables/{panel.export}.csv").read_bytes().decode() == csv
    if content.table is not None:
        assert_rows_in(read_csv(to_csv(content.table, study)), read_csv(csv))

    if variant.get("csv") and "participant" not in view.scope_settings:
        in_report, expected = read_csv(variant["csv"]), read_csv(csv)
        if "participant" not in expected and page.slug != "study":
            pd.testing.assert_frame_equal(in_report, expected)
        command = variant["snippets"]["command"].replace("EXCLUDED_ID_1", "3")
        assert shlex.split(command)[3:] == shlex.split(snippets["command"])[3:]


def test_report_holds_no_identifier(report):
    html, data = report
    text = json.dumps(data)
    assert "student_number" not in text + html
    assert not re.search(r"\b734\d{5}\b", text)
    assert "Person 0" in text
    assert not re.search(r"--exclude=(?!EXCLUDED_ID)", text)
