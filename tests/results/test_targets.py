"""Targets, their labels, and the families that p is adjusted across."""

from dataclasses import replace

import pytest

from gazedash.results import Run
from gazedash.results.groups.comparison import list_compared_variables
from gazedash.results.targets import get_target, list_family
from gazedash.simulate.null_designs import simulate_design_tables
from gazedash.study import assemble


@pytest.fixture(scope="module")
def run():
    tables = simulate_design_tables("complete", 0, n_participants=12, n_items=2)
    participants = tables.participants[["participant"]].assign(
        family=["a", "b", "c"] * 4, dose=[1_000_001.0, 1_000_002.0] * 6
    )
    return Run(assemble(replace(tables, participants=participants)))


@pytest.mark.parametrize("spelling", ["family", "Family"])
def test_cluster_column_is_not_a_default_target(run, spelling):
    run = run.with_settings(cluster_column=spelling)
    assert list_family(run) == ["dose", "score"]
    assert "family" not in list_compared_variables(run)


def test_numeric_levels_keep_all_digits(run):
    assert get_target(run, "dose").labels == ("1000001", "1000002")
