"""The examples in docs/predicting.md run."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd
from click.testing import CliRunner
from msgspec import structs
from sklearn.metrics import r2_score

from gazedash.cli import main
from gazedash.study import save_study
from tests.prediction.studies import FAST_SETTINGS, select_participants, simulate_tables

PAGE = Path(__file__).parents[2] / "docs/predicting.md"


def test_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = simulate_tables()
    tables = replace(tables, config=structs.replace(tables.config, analysis=FAST_SETTINGS))
    for name, indices in {"norming": slice(32), "new-participants": slice(32, None)}.items():
        save_study(select_participants(tables, indices).to_tables(), tmp_path / name)
    namespace = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text("utf-8"), re.S):
        if language == "python":
            exec(code, namespace)
            continue
        for _, *arguments in map(shlex.split, code.splitlines()):
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    assert len(pd.read_csv("predictions.csv")) == len(namespace["predictions"]) == 8
    X, y = namespace["X"], namespace["y"]
    assert namespace["pipeline"].score(X, y) > 0.3
    assert namespace["search"].best_score_ > 0.3
    assert r2_score(y, namespace["held_out"]) > 0.3
