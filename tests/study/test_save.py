import io
import os
import stat

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazedash import atomic
from gazedash.errors import InputError
from gazedash.settings import Settings
from gazedash.study import (
    Tables,
    assemble,
    load_study,
    make_stimulus_file_name,
    read_aois,
    read_tables,
    save_aois,
    save_config,
    save_default_settings,
    save_study,
)
from tests.study.small import assert_same, write_study

pytestmark = pytest.mark.filterwarnings("ignore::gazedash.study.DataQualityWarning")


@pytest.fixture
def tables(tmp_path_factory):
    config = 'name = "A"\n[groups]\n"my group" = ["iq"]\n[analysis]\nk = 3\n'
    return read_tables(write_study(tmp_path_factory.mktemp("source"), study=config))


def test_study_round_trip(tables, tmp_path):
    save_study(tables, tmp_path / "new" / "study")
    assert_same(load_study(tmp_path / "new" / "study"), assemble(tables))


names = st.text('a7#é,;"\t\n =', min_size=1, max_size=5).filter(lambda name: name == name.strip())
floats = st.floats(-1e9, 1e9)


@given(st.lists(st.tuples(names, names, floats, floats), min_size=1, max_size=8))
def test_id_and_float_round_trip(tmp_path_factory, rows):
    directory = tmp_path_factory.mktemp("saved")
    save_study(Tables(pd.DataFrame(rows, columns=["participant", "item", "x", "y"])), directory)
    assert list(read_tables(directory).fixations.itertuples(index=False)) == rows


def test_failed_save_changes_nothing(tables, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        save_study(tables, tmp_path)
    with pytest.raises(InputError, match="cannot be the name"):
        save_study(tables, tmp_path / "deep" / "new", {"../../out.png": b""})
    with pytest.raises(InputError, match="could not be written"):
        save_study(tables, tmp_path / "mine.txt" / "new")
    assert [file.name for file in tmp_path.iterdir()] == ["mine.txt"]


USER_AOIS = """Drawn in May
Item;AOI;Left;Top;Right;Bottom;Remark
b;one;0;0;10,5;10;first, and small
b;two;20;0;30;10;007
"""


def test_save_aois_preserves_title_and_extra_columns(tmp_path):
    aois = read_aois(write_study(tmp_path, aois=USER_AOIS))
    aois = aois.assign(former=aois["aoi"], aoi=["two", "one"], right=[15, 35])
    new = pd.DataFrame({"item": ["b"], "aoi": ["three"], "role": ["target"]})
    save_aois(tmp_path, pd.concat([new, aois]))
    assert (tmp_path / "aois.csv").read_text().startswith("Drawn in May\n")
    saved = pd.read_csv(tmp_path / "aois.csv", skiprows=1, dtype=str).fillna("")
    assert saved[["aoi", "right", "Remark"]].to_numpy().tolist() == [
        ["three", "", ""],
        ["two", "15", "first, and small"],
        ["one", "35", "007"],
    ]


def test_invalid_edits_change_nothing(tmp_path):
    before = {file: file.read_bytes() for file in write_study(tmp_path).iterdir()}
    with pytest.raises(InputError, match="role"):
        save_aois(tmp_path, read_aois(tmp_path).assign(role="goal"))
    with pytest.raises(InputError, match="screen"):
        save_config(tmp_path, {"screen": [0, 0]})
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_save_empty_aois(tmp_path):
    save_aois(write_study(tmp_path), read_aois(tmp_path).iloc[:0])
    assert load_study(tmp_path).gaze.aoi_names == ()


def test_save_config_preserves_comments_and_other_keys(tmp_path):
    text = '# Pilot\nlab = "B12"\nname = "A"\n\n[exclusions]\nmin_tracking = 0.1  # agreed\n'
    write_study(tmp_path, study=text)
    save_config(
        tmp_path, {"name": None, "screen": (80, 60), "exclusions": {"participants": ["NA"]}}
    )
    config, saved = load_study(tmp_path).config, (tmp_path / "study.toml").read_text()
    assert (config.name, config.screen, config.settings.exclude) == ("", (80, 60), ("NA",))
    assert all(fragment in saved for fragment in ("# Pilot", 'lab = "B12"', "0.1  # agreed"))


def test_save_default_settings(tmp_path):
    write_study(tmp_path, study="# Pilot\n[Analysis]\nbins = 20\nexclude = ['007']\n")
    settings = Settings(k=7, exclude=("NA",), cluster_column="group", where=("item=b",))
    save_default_settings(tmp_path, settings.with_changes({"item": "b"}))
    save_config(tmp_path, {"groups": {"tests": ["iq"]}})
    config = load_study(tmp_path).config
    assert (config.settings, config.groups) == (settings, {"tests": ("iq",)})
    save_default_settings(tmp_path, Settings())
    assert load_study(tmp_path).config.settings == Settings()
    assert (tmp_path / "study.toml").read_text().startswith("# Pilot")


@pytest.mark.parametrize(
    "changes",
    [
        {"exclusions": {"participants": ["unknown"]}},
        {"groups": {"tests": ["unknown"]}},
        {"analysis": {"cluster_column": "unknown"}},
        {"analysis": {"where": ["item=unknown"]}},
    ],
)
def test_save_config_rejects_unknown_references(tmp_path, changes):
    content = (write_study(tmp_path) / "study.toml").read_bytes()
    with pytest.raises(InputError, match="'unknown'"):
        save_config(tmp_path, changes)
    assert (tmp_path / "study.toml").read_bytes() == content


def test_save_aois_preserves_parts_and_time_limits(tmp_path):
    text = "item,aoi,left,top,right,bottom,start_ms,end_ms,remark\n"
    text += "b,a,0,0,9,9,0,500,early\nb,a,20,0,29,9,500,,late\n"
    save_aois(tmp_path, read_aois(write_study(tmp_path, aois=text)))
    assert (tmp_path / "aois.csv").read_text() == text


def test_save_aois_refuses_workbook_with_other_sheets(tmp_path):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["item", "aoi"])
    workbook.active.append(["b", "stem"])
    workbook.create_sheet("Remarks").append(["Drawn in May"])
    workbook.save(buffer)
    (path := write_study(tmp_path) / "aois.csv").write_bytes(buffer.getvalue())
    with pytest.raises(InputError, match="workbook with the sheets Sheet, Remarks"):
        save_aois(tmp_path, read_aois(tmp_path))
    assert path.read_bytes() == buffer.getvalue()


def test_save_aois_refuses_read_only_file(tmp_path):
    (path := write_study(tmp_path) / "aois.csv").chmod(0o444)
    content = path.read_bytes()
    with pytest.raises(InputError, match="read-only"):
        save_aois(tmp_path, read_aois(tmp_path).iloc[:1])
    assert path.read_bytes() == content


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes")
def test_saved_directory_has_default_or_existing_mode(tables, tmp_path):
    (tmp_path / "reference").mkdir()
    (tmp_path / "private").mkdir(mode=0o700)
    for name in ("new", "private"):
        save_study(tables, tmp_path / name)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {"reference": modes["reference"], "new": modes["reference"], "private": 0o700}


@pytest.mark.parametrize(
    "name", ["CON", "nul.txt", "Com1", "LPT²", "aux .a", "a.", "a ", "a:b", "a?"]
)
def test_names_reserved_on_windows(tables, tmp_path, monkeypatch, name):
    monkeypatch.setattr(atomic, "IS_WINDOWS", True)
    with pytest.raises(InputError, match="Windows does not allow"):
        save_study(tables, tmp_path / name)
    save_study(tables, tmp_path / "control", {make_stimulus_file_name(name, ".png"): b""})
    assert [path.name for path in tmp_path.iterdir()] == ["control"]


def test_unusable_time_limits_are_noted_and_preserved(tmp_path):
    text = "item,aoi,start_ms\nb,a,onset\n"
    aois = read_aois(write_study(tmp_path, aois=text))
    assert any("no AOI is limited in time" in note for note in load_study(tmp_path).notes)
    save_aois(tmp_path, aois)
    assert (tmp_path / "aois.csv").read_text() == text
    with pytest.raises(InputError, match="not more than start_ms"):
        save_aois(tmp_path, aois.assign(start_ms=5, end_ms=5))
