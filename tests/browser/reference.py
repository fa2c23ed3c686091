"""The values that a page should show, from the Python API."""

import pytest

import gazedash


def get_plotted_predictions(dashboard, panel="predicted"):
    points = dashboard.get_traces(panel)[0]
    return {name: y for (name,), y in zip(points["customdata"], points["y"], strict=True)}


def build_expected_predictions(table):
    return pytest.approx(dict(zip(table["participant"], table["predicted"], strict=True)))


def compute_score_predictions(directory, **settings):
    result = gazedash.predict_scores(directory, **settings)
    return build_expected_predictions(result.table("score_predictions"))
