from dataclasses import replace

import pandas as pd
import plotly.graph_objects as go
import pytest

import gazedash
from gazedash.report.reproduce import FUNCTIONS
from gazedash.results import Run
from gazedash.results.methods import write_methods
from gazedash.results.registry import ANALYSES, TABLES
from gazedash.simulate.null_designs import simulate_design_tables
from gazedash.study import assemble, save_study
from gazedash.views import PAGES

QUICK = {"shuffles": 199, "model_shuffles": 39, "folds": 4}


@pytest.mark.parametrize("slug", PAGES)
def test_result_has_verdict_tables_and_figures(example_study, slug):
    scope = {"measure": "ability", "space": "vertical"} if slug in ("successor", "study") else {}
    result = getattr(gazedash, FUNCTIONS[slug])(example_study, **QUICK, **scope)
    assert result.verdict.endswith(".")
    assert result.tables
    assert all(isinstance(table, pd.DataFrame) for table in result.tables.values())
    assert result.figures
    for figure in result.figures.values():
        assert isinstance(figure, go.Figure)
        assert figure.layout.title.text == "Simulated data"


def test_table_names_are_unique():
    for analysis in ANALYSES.values():
        assert all(TABLES[name] is table for name, table in analysis.tables.items())


def test_typed_values_equal_the_table(example_study):
    result = gazedash.predict_scores(example_study, **QUICK)
    row = result.table("score_fits").iloc[0]
    assert (result.n, result.r, result.q2, result.p) == tuple(row[["n", "r", "q2", "p"]])
    assert result.decision == row["verdict"]
    with pytest.raises(gazedash.Unavailable, match="no weights"):
        _ = result.weights


def test_functions_take_a_path(tmp_path):
    save_study(simulate_design_tables("complete", 0, 14, 3), tmp_path / "study")
    assert gazedash.predict_scores(tmp_path / "study", shuffles=0).n == 14


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: gazedash.predict_scores(study, neighbours=3), "no option 'neighbours'"),
        (lambda study: gazedash.predict_scores(study, gamma=0.5), "no option 'gamma'"),
        (lambda study: gazedash.predict_scores(study).table("sr_fits"), "no table 'sr_fits'"),
        (lambda study: gazedash.predict_scores(study).figure("nothing"), "no figure"),
        (lambda study: gazedash.explore_scanpaths(study, item="x"), r"no item 'x'.*item01"),
        (lambda study: gazedash.predict_traits(study, covariates=["x"]), "no measure 'x'"),
        (lambda study: gazedash.predict_traits(study, measure_set="x"), "measure_set cannot be"),
        (lambda study: gazedash.predict_scores(study, alignment="x"), "levenshtein"),
    ],
)
def test_invalid_names_raise(example_study, call, message):
    with pytest.raises(gazedash.InputError, match=message):
        call(example_study)


def test_methods_follow_the_settings(example_study):
    excluded = example_study.participant_ids[0]
    run = Run(example_study).with_settings(
        k=9, bins=70, alignment="global", seed=12, exclude=[excluded], covariates=["noise"]
    )
    text = write_methods(run)
    for fact in ("k = 9", "70 equal bins", "Needleman & Wunsch", "seed 12", "excluded 1 by name"):
        assert fact in text
    for fact in ("simulated", "from 47 participants", "doi:10.1038", f"pandas {pd.__version__}"):
        assert fact in text
    assert "Participant measures were predicted" in text
    assert "fixations per trial and noise" in text
    assert excluded not in text


def test_methods_omit_what_did_not_run(example_study):
    tables = replace(example_study.to_tables(), trials=None, aois=None)
    text = write_methods(Run(assemble(tables)).with_settings(min_tracking=0.8)).lower()
    for absent in ("elastic", "tracking ratio", "blind", "trimmed", "informative"):
        assert absent not in text
    assert "successor" not in gazedash.predict_scores(example_study).methods.lower()


def test_unavailable_space_is_an_error(example_study):
    study = assemble(replace(example_study.to_tables(), aois=None))
    with pytest.raises(gazedash.Unavailable, match="no roles"):
        gazedash.fit_successor(study, space="roles")


def test_numeric_levels_are_classified_when_named(example_study):
    tables = example_study.to_tables()
    tables.participants["arm"] = pd.qcut(tables.participants["ability"], 3, labels=False) + 1.0
    result = gazedash.compare_groups(assemble(tables), compare_by="arm", **QUICK)
    auc = result.table("group_fits").set_index("model")["auc"]
    assert auc.index.tolist() == ["neighbours", "successor", "pooled", "baseline"]
    assert auc["pooled"] > 0.75
