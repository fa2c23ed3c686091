import csv
import io
import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pandas as pd
import pytest
from click.testing import CliRunner

import gazedash
from gazedash.cli import main
from gazedash.export import to_csv
from gazedash.results.memory import clear_memory_cache
from gazedash.simulate import write_simulated

PLAN = """
[[view]]
page = "scores"
each = { bins = [20, 30, 40] }

[[view]]
page = "successor"
each = { measure = ["score", "openness"], space = ["vertical"] }
"""


def run_command(*arguments):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


@pytest.fixture
def study(tmp_path):
    write_simulated(tmp_path / "study", "test", people=20, items=4)
    (tmp_path / "plan.toml").write_text(PLAN)
    return tmp_path / "study"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEDASH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def read_cache_entries(cache):
    """Return the time at which each result was stored, by key."""
    with suppress(sqlite3.OperationalError):
        uri = f"file:{cache}/results/cache.db?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            return dict(database.execute("SELECT key, store_time FROM Cache"))
    return {}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("math-questions", ["--k", 5]),
        ("visual-search", ["--k", 5]),
        (
            "scene-memory",
            [
                "--measure",
                "older_adult",
                "--alpha",
                0.25,
                "--gamma",
                0.5,
                "--adjust-items",
                "false",
            ],
        ),
    ],
)
def test_exports_match_reference_implementation(shared, tmp_path, name, flags):
    files = sorted((shared / "expected" / name).glob("*.csv"))
    only = ",".join(file.stem for file in files)
    result = run_command(
        "export", shared / "studies" / name, "--out", tmp_path, "--only", only, *flags
    )
    assert result.exit_code == 0
    for file in files:
        expected, actual = pd.read_csv(file), pd.read_csv(tmp_path / file.name)
        names = ("measure", "space", "participant", "item", "rank", "sender", "receiver")
        keys = [key for key in names if key in expected]
        actual, expected = (
            table[expected.columns].sort_values(keys, ignore_index=True)
            for table in (actual, expected)
        )
        pd.testing.assert_frame_equal(actual, expected, atol=1e-6, rtol=0, check_dtype=False)


def test_export_equals_python_and_is_marked_simulated(study, tmp_path):
    run_command("export", study, "--out", tmp_path / "out", "--only", "score_predictions", "--k", 3)
    written = pd.read_csv(tmp_path / "out" / "score_predictions.csv")
    table = gazedash.predict_scores(gazedash.load_study(study), k=3).table("score_predictions")
    assert written["predicted"].tolist() == table["predicted"].tolist()
    assert written["simulated"].all()


def test_export_computes_only_what_is_asked(study, tmp_path, cache):
    run_command("export", study, "--out", tmp_path / "out", "--only", "score_predictions")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["score_predictions.csv"]
    assert read_cache_entries(cache)
    assert not [
        key for key in read_cache_entries(cache) if "correlations" in key or "fit_model" in key
    ]


def test_export_overwrites_nothing_unasked(study, tmp_path):
    user_file = tmp_path / "sequences.csv"
    user_file.write_text("mine")
    command = ("export", study, "--out", tmp_path, "--only", "strategies,sequences")
    assert "--overwrite" in run_command(*command).stderr
    assert user_file.read_text() == "mine"
    assert not (tmp_path / "strategies.csv").exists()
    assert run_command(*command, "--overwrite").exit_code == 0
    assert user_file.read_text().startswith("participant,item,sequence")


def test_overwrite_deletes_the_file_of_a_skipped_table(study, tmp_path):
    command = ("export", study, "--out", tmp_path / "out", "--only", "sequences,score_predictions")
    run_command(*command)
    (tmp_path / "out" / "notes.csv").write_text("mine")
    (study / "trials.csv").unlink()
    (study / "study.toml").write_text("simulated = true")
    assert "Skipped score_predictions" in run_command(*command, "--overwrite").stdout
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"notes.csv", "sequences.csv"}


@pytest.mark.parametrize("name", ["fixations.csv", "study.toml", "stimuli/item01.png", "../link"])
def test_output_never_replaces_study_data(study, name):
    (study.parent / "link").symlink_to(study / "trials.csv")
    before = {file: file.read_bytes() for file in study.rglob("*.*")}
    assert (study / name).exists()
    for arguments in (("report", "--out", study / name), ("export", "--out", study)):
        result = run_command(*arguments, study, "--overwrite")
        assert (result.exit_code, "among the data" in result.stderr) == (1, True)
    assert {file: file.read_bytes() for file in study.rglob("*.*")} == before


def test_help_prints_in_a_legacy_encoding():
    command = [sys.executable, "-m", "gazedash", "export", "--help"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"sr_fits" in output


def test_export_skips_what_the_study_cannot_support(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "fixations.csv").write_text("participant,item,aoi\n007,i,a\nNA,i,b\n")
    result = run_command("export", tmp_path / "study", "--out", tmp_path / "out")
    assert result.exit_code == 0
    assert "Skipped score_predictions" in result.stdout
    assert "trials.csv" in result.stdout
    rows = (tmp_path / "out" / "sequences.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["participant", "007", "NA"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--k 0", "k cannot be '0'"),
        ("--only scores", "score_predictions"),
        ("--measure height", "The study has"),
        ("--exclude nobody", "no such participant"),
        ("--space round", "radiating"),
    ],
)
def test_invalid_flag_error(study, tmp_path, flags, message):
    result = run_command("export", study, "--out", tmp_path / "out", *shlex.split(flags))
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_text_cannot_become_a_formula(study):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "x\r=1", "x;=1", "-1", "007", "a=b"]
    table = pd.DataFrame({"=name": cells, "kind": pd.Categorical(cells), "value": -1.5})
    rows = list(csv.reader(io.StringIO(to_csv(table, gazedash.load_study(study)), newline="")))
    escaped = [*(f"'{cell}" for cell in cells[:5]), "\t'=1", "x\r'=1", "x;'=1", *cells[8:]]
    assert rows[0][0] == "'=name"
    assert [row[:3] for row in rows[1:]] == [[cell, cell, "-1.5"] for cell in escaped]


def test_precompute_redoes_only_what_changed(study, tmp_path, cache):
    def run_precompute():
        clear_memory_cache()
        assert run_command("precompute", study, "--plan", tmp_path / "plan.toml").exit_code == 0
        return read_cache_entries(cache)

    files = {file: file.stat().st_mtime_ns for file in study.rglob("*")}
    first = run_precompute()
    assert run_precompute() == first
    assert {file: file.stat().st_mtime_ns for file in study.rglob("*")} == files

    participants = pd.read_csv(study / "participants.csv", dtype={"participant": str})
    participants.loc[0, "openness"] += 1
    participants.to_csv(study / "participants.csv", index=False)
    recomputed = {key.partition("-")[0] for key in run_precompute().keys() - first.keys()}
    assert "fit_model" in recomputed
    assert "build_neighbor_graph" in {key.partition("-")[0] for key in first} - recomputed

    assert run_command("cache", "clear").exit_code == 0
    assert read_cache_entries(cache) == {}


@pytest.mark.slow
def test_precompute_resumes_after_kill_and_shares_cache(study, tmp_path, cache, monkeypatch):
    def start():
        command = [sys.executable, "-m", "precompute", study, "--plan", tmp_path / "plan.toml"]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def export_tables(out):
        clear_memory_cache()
        first = gazedash.load_study(study).measures.columns[0]
        only = "score_fits,score_predictions,sr_fits"
        run_command("export", study, "--out", out, "--only", only, "--bins", 30, "--measure", first)
        return {file.name: file.read_text() for file in out.iterdir()}

    with start() as killed:
        while len(read_cache_entries(cache)) < 3 and killed.poll() is None:
            time.sleep(0.005)
        killed.kill()
    assert killed.returncode == (-signal.SIGKILL if os.name == "posix" else 1)
    kept = read_cache_entries(cache)
    assert [process.wait() for process in (start(), start())] == [0, 0]
    assert kept.items() < read_cache_entries(cache).items()

    resumed = export_tables(tmp_path / "resumed")
    monkeypatch.setenv("GAZEDASH_CACHE", str(tmp_path / "fresh"))
    assert len(resumed) == 3
    assert resumed == export_tables(tmp_path / "undisturbed")
