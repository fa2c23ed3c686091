"""The documented functions: one for each analysis, each returning a lazy `Result`.

In the examples, `study` is a simulated test of 48 participants, with the measures `ability` and
`noise` and the group `band`.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from os import PathLike
from typing import Any, TypeVar

import pandas as pd
import plotly.graph_objects as go
from threadpoolctl import threadpool_limits

from gazedash.cache import get_default_store
from gazedash.errors import InputError, Unavailable
from gazedash.figures.theme import SIMULATED_MARK
from gazedash.formatting import format_list
from gazedash.results import Run
from gazedash.results.analysis import Summary
from gazedash.results.fit import Evaluation, Verdict
from gazedash.results.methods import write_methods
from gazedash.results.registry import ANALYSES, TABLES
from gazedash.results.validation import validate_settings
from gazedash.settings import FIELD_TYPES, Space
from gazedash.study import Study, load_study
from gazedash.views import PAGES, list_page_options, list_page_tables
from gazedash.views.controls import Picker
from gazedash.views.view import View

R = TypeVar("R")
StudyLike = Study | str | PathLike[str]

MAX_LISTED = 60


class Result:
    """The verdict, typed values, tables and figures of one analysis.

    Each is computed when it is first read, and cached. Any of them raises `gazedash.Unavailable`
    if the study cannot support it. The typed values are those of the model that the verdict is
    about: where it covers several measures, the strongest.
    """

    def __init__(self, name: str, study: StudyLike, options: dict[str, Any]) -> None:
        study = study if isinstance(study, Study) else load_study(study)
        self._analysis, self._page = ANALYSES[name], PAGES[name]
        self._panels = {panel.name: panel for panel in self._page.panels}
        overrides = {option: value for option, value in options.items() if value is not None}
        for option, value in overrides.items():
            _check_name(option, list_page_options(self._page), "option")
            control = self._page.controls_by_name.get(option)
            if isinstance(control, Picker) and option not in FIELD_TYPES:
                _check_name(value, control.get_options(study), option)
        settings = validate_settings(study, overrides)
        self._run = Run(study, settings, get_default_store())
        self._view = View(study, overrides | {"measure": settings.measure}, get_default_store())

    def __repr__(self) -> str:
        return f"<Result {self._page.question!r} for {self._run.full_study.name!r}>"

    @property
    def verdict(self) -> str:
        """The answer to the analysis's question, in words."""
        return self._summary.text

    @property
    def decision(self) -> Verdict:
        """The verdict as a value. It equals the text in a table's `verdict` column."""
        return self.evaluation.verdict

    @property
    def evaluation(self) -> Evaluation:
        """The fit in full: its `metrics`, `baseline`, `gain`, `controls` and `classification`."""
        if self._summary.evaluation is None:
            raise Unavailable(f"The analysis {self._analysis.name!r} fits no model. Use .tables.")
        return self._summary.evaluation

    @property
    def n(self) -> int:
        """The number of participants in the fit."""
        return self.evaluation.metrics.n

    @property
    def r(self) -> float | None:
        """The correlation of held-out predictions with observations; None if they are constant."""
        return self.evaluation.metrics.r

    @property
    def q2(self) -> float | None:
        """The share of variance predicted in held-out participants, 1 − SSE / SST."""
        return self.evaluation.metrics.q2

    @property
    def p(self) -> float | None:
        """The permutation test's p; None if no permutation ran."""
        return self.evaluation.metrics.p

    @property
    def p_adjusted(self) -> float | None:
        """`p` after Benjamini-Hochberg correction across the tests that ran together."""
        return self.evaluation.p_adjusted

    @property
    def weights(self) -> pd.DataFrame:
        """The model's weights, as means over the folds."""
        if self._summary.weights is None:
            raise Unavailable(f"The analysis {self._analysis.name!r} has no weights.")
        return self._summary.weights.copy()

    @property
    def methods(self) -> str:
        """A methods section for this analysis at these settings."""
        return _compute(lambda: write_methods(self._run, [self._analysis]))

    def table(self, name: str) -> pd.DataFrame:
        """Return one table, as `gazedash export` writes it.

        Parameters
        ----------
        name : str
            A table of this analysis. An error lists the valid names.
        """
        _check_name(name, list_page_tables(self._page), "table")
        return _compute(lambda: TABLES[name].build(self._run)).copy()

    def figure(self, name: str) -> go.Figure:
        """Return one panel's figure, as the dashboard draws it.

        Parameters
        ----------
        name : str
            A panel of this analysis's page. An error lists the valid names.
        """
        _check_name(name, self._panels, "figure")
        content = _compute(lambda: self._panels[name].render(self._view))
        if content.figure is None:
            raise Unavailable(f"The panel {name!r} has no figure here. {content.text}".strip())
        figure = go.Figure(content.figure)
        if self._run.full_study.config.simulated:
            figure.update_layout(title=SIMULATED_MARK)
        return figure

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that the study supports, by name, except those that run on request."""
        tables = self._analysis.tables
        return _collect(self.table, [name for name in tables if not tables[name].on_request])

    @cached_property
    def figures(self) -> dict[str, go.Figure]:
        """Every figure that the study supports, by name, except those that run on request."""
        panels = self._page.panels
        return _collect(self.figure, [panel.name for panel in panels if not panel.on_request])

    @cached_property
    def _summary(self) -> Summary:
        return _compute(lambda: self._analysis.summarize(self._run))


def describe_study(study: StudyLike, **options: Any) -> Result:
    """Describe counts, tracking quality, exclusions, distributions and correlations.

    Parameters
    ----------
    study : Study or path
    **options
        Further settings, by name.

    Returns
    -------
    Result

    Examples
    --------
    >>> gazedash.describe_study(study).table("exclusions").empty
    True
    """
    return Result("study", study, options)


def explore_scanpaths(
    study: StudyLike, *, item: str | None = None, participant: str | None = None, **options: Any
) -> Result:
    """Show one item's scanpaths, density and similarity, and one participant's neighbours on it.

    Parameters
    ----------
    study : Study or path
    item, participant : str, optional
        Figures default to the first item and a typical participant.
    **options
        Further settings, by name.

    Returns
    -------
    Result

    Examples
    --------
    >>> len(gazedash.explore_scanpaths(study, bins=20).table("sequences")["sequence"][0])
    20
    """
    return Result("scanpaths", study, {"item": item, "participant": participant, **options})


def find_strategies(
    study: StudyLike, *, list_size: int | None = None, rounds: int | None = None, **options: Any
) -> Result:
    """Find each item's representative scanpaths, and strategy signs (Bardach et al. 2024).

    Parameters
    ----------
    study : Study or path
    list_size : int, default 11
        The similar participants that each participant lists.
    rounds : int, default 3
        Representatives per item.
    **options
        Further settings, by name.

    Returns
    -------
    Result

    Examples
    --------
    >>> int(gazedash.find_strategies(study, rounds=2).table("strategies")["rank"].max())
    2
    """
    return Result("strategies", study, {"list_size": list_size, "rounds": rounds, **options})


def predict_scores(
    study: StudyLike, *, k: int | None = None, alignment: str | None = None, **options: Any
) -> Result:
    """Predict test scores from the k most similar scanpaths (Bardach et al. 2024).

    Parameters
    ----------
    study : Study or path
    k : int, default 5
        The neighbours that predict each trial.
    alignment : {"local", "global", "levenshtein", "scanmatch", "multimatch"}, default "local"
    **options
        Further settings, by name.

    Returns
    -------
    Result

    Examples
    --------
    >>> result = gazedash.predict_scores(study, k=7)
    >>> result.table("score_fits")["variant"].tolist()
    ['gaze', 'baseline', 'blind', 'trimmed']
    >>> result.n, result.p < 0.05
    (48, True)
    """
    return Result("scores", study, {"k": k, "alignment": alignment, **options})


def predict_traits(
    study: StudyLike, *, measure: str | None = None, k: int | None = None, **options: Any
) -> Result:
    """Predict participants' measures or groups from the same neighbours (Bardach et al. 2024).

    Parameters
    ----------
    study : Study or path
    measure : str, optional
        By default every measure is tested, and p is corrected across them.
    k : int, default 5
    **options
        Further settings, by name.

    Returns
    -------
    Result

    Examples
    --------
    >>> gazedash.predict_traits(study, measure="noise").decision.value
    'no evidence'
    """
    return Result("traits", study, {"measure": measure, "k": k, **options})


def fit_successor(
    study: StudyLike,
    *,
    measure: str | None = None,
    space: Space | None = None,
    alpha: float | None = None,
    gamma: float | None = None,
    **options: Any,
) -> Result:
    """Predict measures from successor representations (Hayes and Henderson 2017).

    Parameters
    ----------
    study : Study or path
    measure, space : str, optional
        Tables cover every measure and screen space unless one is named.
    alpha, gamma : float, optional
        The learning rate and the discount. One that is not given is tuned inside each fold.
    **options
        Further settings, by name.

    Returns
    -------
    Result
        Its `weights` have one row per SR cell, as in the table `sr_weights`.

    Examples
    --------
    >>> weights = gazedash.fit_successor(study, measure="ability", space="vertical").weights
    >>> weights.pivot(index="receiver", columns="sender", values="weight").shape
    (5, 5)
    """
    scope = {"measure": measure, "space": space, "alpha": alpha, "gamma": gamma}
    return Result("successor", study, scope | options)


def compare_groups(study: StudyLike, *, compare_by: str | None = None, **options: Any) -> Result:
    """Test whether groups or conditions differ in their gaze, and show how.

    Parameters
    ----------
    study : Study or path
    compare_by : str, optional
        A column of participants.csv or trials.csv with 2 to 12 levels. By default, the first.
    **options
        Further settings, by name.

    Returns
    -------
    Result

    Examples
    --------
    >>> table = gazedash.compare_groups(study, compare_by="band").table("group_differences")
    >>> table.columns[:5].tolist()
    ['variable', 'item', 'statistic', 'p', 'p_adjusted']
    """
    return Result("groups", study, {"compare_by": compare_by, **options})


def compare_models(study: StudyLike, *, measure: str | None = None, **options: Any) -> Result:
    """Fit the pooled model, and elastic nets of gaze and other measures.

    Parameters
    ----------
    study : Study or path
    measure : str, optional
        The pooled model's target; "score" is the test score. By default, every measure.
    **options
        Further settings, by name.

    Returns
    -------
    Result

    Examples
    --------
    >>> gazedash.compare_models(study, measure="ability").decision.value
    'predicts'
    """
    return Result("models", study, {"measure": measure, **options})


def _compute(function: Callable[[], R]) -> R:
    """Call `function` with BLAS on one thread: the cores are used across items and folds."""
    import_module("scipy.linalg")  # the limit applies only to libraries that are loaded
    with threadpool_limits(1):
        return function()


def _collect(get_value: Callable[[str], R], names: list[str]) -> dict[str, R]:
    values = {}
    for name in names:
        with suppress(Unavailable):
            values[name] = get_value(name)
    return values


def _check_name(name: Any, valid_names: Collection[str], kind: str) -> None:
    if name not in valid_names:
        raise InputError(
            f"This analysis has no {kind} {name!r}. Use one of: "
            f"{format_list(sorted(valid_names), MAX_LISTED)}."
        )
