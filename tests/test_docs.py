"""The manual says what the product does."""

import re
import shlex
from pathlib import Path
from urllib.request import urlopen

import pandas as pd
import pytest
from click.testing import CliRunner

from gazedash.cli import main
from gazedash.settings import Settings
from tests.browser.driver import run_gazedash
from tools.build_api_reference import OUTPUT, build_reference

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_tutorial_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S)
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        for program, *arguments in map(shlex.split, code.splitlines()):
            assert program == "gazedash"
            if arguments[0] == "serve":
                with run_gazedash(*arguments, precompute=True) as url, urlopen(url) as page:
                    assert b"<title>gazedash" in page.read()
            else:
                result = CliRunner().invoke(main, arguments, catch_exceptions=False)
                assert result.exit_code == 0, result.output
    assert "Gaze predicts the score. The result survives" in capsys.readouterr().out
    assert len(pd.read_csv("tables/score_predictions.csv")) == 40
    assert "Simulated data" in Path("practice.html").read_text("utf-8")


def test_reference_names_every_command_and_setting():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    names = [f"`gazedash {name}" for name in main.commands]
    names += [f"`{name}`" for name in Settings.__struct_fields__]
    assert [name for name in names if name not in reference] == []


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda p: p.stem
)
def test_links_resolve(page):
    for path, heading in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_api_reference_matches_the_docstrings():
    assert OUTPUT.read_text("utf-8") == build_reference(), "run python -m tools.build_api_reference"
