import signal

import pytest
from click.testing import CliRunner

from gazedash.cli import main
from gazedash.readers.draft import Draft
from gazedash.results.readiness import check_readiness
from gazedash.simulate import simulate_test
from gazedash.study import assemble, load_study, save_study
from tests.readers import exports
from tests.readers.exports import write_files
from tests.study.small import CASES, rewrite, write_study


def run(*arguments):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "data/007.asc": exports.make_asc(),
        "data/008.asc": exports.make_asc().replace("750", "760"),
        "answers.csv": "subject;cat.png;dog.png\n7;A;B\n8;A;A\n9;B;B\n",
        "key.csv": "item,key\ncat.png,a\ndog.png,b\n",
        "people.csv": "code,iq\n007,101\n008,99\n",
    }
    return write_files(tmp_path, files)


def test_import_with_supplements_and_suggested_ids(working_directory):
    sources = {file: file.read_bytes() for file in working_directory.rglob("*.*")}
    command = ["import", "data", "--out=study", "--outcomes=answers.csv", "--key=key.csv"]
    command += ["--measures=people.csv"]
    for option, message in (
        ("--match-ids", "'7' as '007'.*--match-ids"),
        ("--column=measures.participant=code", "--column measures.participant=COLUMN"),
    ):
        result = run(*command)
        assert result.exit_code == 1 and all(part in result.output for part in message.split(".*"))
        assert {file for file in working_directory.rglob("*") if file.name != "data"} == set(
            sources
        )
        command.append(option)
    result = run(*command)
    assert "Left out, for lack of gaze: 1 participant (9)" in result.output
    study = load_study("study")
    assert dict(zip(study.participant_ids, study.scores, strict=True)) == {"007": 2, "008": 1}
    assert study.measures["iq"].to_dict() == {"007": 101, "008": 99}
    record = (working_directory / "study" / "import.txt").read_text(encoding="utf-8")
    assert "14 fixations of the other eye" in record and "as you accepted: '7' as '007'" in record
    assert {file: file.read_bytes() for file in sources} == sources
    assert "already exists" in run(*command).output


def test_invalid_key_is_reported_first(working_directory):
    write_files(working_directory, {"key.csv": "cat.png,a\ndog.png,b\n"})
    result = run("import", "data", "--out=study", "--outcomes=answers.csv", "--key=key.csv")
    assert "key.csv has no header" in result.output


def test_key_scores_responses_in_export(working_directory):
    text = exports.make_asc().replace("item cat.png", "item cat.png\nMSG\t1 !V TRIAL_VAR pressed A")
    write_files(working_directory, {"p.asc": text})
    run("import", "p.asc", "--out=study", "--key=key.csv", "--column=response=pressed")
    study = load_study("study")
    assert study.outcomes[0, study.items.index("cat.png")] == 1


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--screen=wide", "like 1920x1080"),
        ("--column=colour=x", "FIELD is one of"),
        ("--column=item=word", "007.asc has no column 'word'"),
        ("nowhere.asc", "nowhere.asc does not exist"),
    ],
)
def test_invalid_flags(working_directory, option, message):
    result = run("import", "data", "--out=study", option)
    assert result.exit_code == 1 and message in result.output
    assert not (working_directory / "study").exists()


def test_check_output(tmp_path):
    result = run("check", write_study(tmp_path))
    can, cannot = result.output.split("Cannot run yet")
    assert "5 in 4 trials; 1 off the screen" in can and "group is coded" in can
    assert "Scanpath similarity" in can and "Scores from gaze: At least 3" in cannot
    result = run("check", write_study(tmp_path, trials="participant,item,correct\n007,b,maybe\n"))
    assert result.exit_code == 1 and "trials.csv, row 2, column correct" in result.output


def test_complete_study_is_ready():
    assert set(check_readiness(assemble(simulate_test(people=14, items=3))).values()) == {""}


def test_short_scanpaths_export(tmp_path):
    run("import", CASES / "short_scanpaths.csv", "--out", tmp_path / "study")
    run("export", tmp_path / "study", "--out", tmp_path / "out", "--only=sequences")
    rows = (tmp_path / "out" / "sequences.csv").read_text().splitlines()[1:]
    assert [len(set(row.split(",")[2])) for row in rows] == [1, 2, 2, 1]


def test_table_forms_give_equal_exports(tmp_path):
    tables, exported = simulate_test(people=8, items=3), []
    for form in (None, "decimal commas", "UTF-16", "title", "header as words"):
        save_study(tables, directory := tmp_path / str(form))
        if form:
            rewrite(directory, form)
        run("export", directory, "--out", directory / "out", "--only=sequences,item_predictions")
        exported.append([file.read_bytes() for file in sorted((directory / "out").glob("*.csv"))])
    assert len(exported[0]) == 2 and all(tables == exported[0] for tables in exported)


def test_missing_codes_flag(tmp_path):
    directory = CASES / "measures"
    command = ["import", directory / "gaze.csv", "--out", tmp_path / "study"]
    command += ["--measures", directory / "missing_minus_99.csv"]
    assert "add: --missing -99,999" in run(*command).output
    run(*command, "--missing", "-99,999")
    assert load_study(tmp_path / "study").measures.count().tolist() == [5, 5]


def test_sigterm_removes_extracted_files(working_directory, monkeypatch):
    write_files(working_directory, {"data.zip": exports.make_zip({"p.asc": exports.make_asc()})})
    paths = []

    def send_sigterm(draft, *_):
        paths.append(draft.recordings[0].path)
        assert paths[0].exists()
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Draft, "save", send_sigterm)
    assert run("import", "data.zip", "--out=study").exit_code == 128 + signal.SIGTERM
    assert not paths[0].exists()
