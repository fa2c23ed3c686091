"""The other analyses' summaries, each with its Q² beside the baseline's."""

import numpy as np

from gazedash.errors import Unavailable
from gazedash.figures.headline import plot_q2_against_baseline
from gazedash.results import models, scores, successor
from gazedash.results.analysis import Analysis
from gazedash.results.targets import list_default_targets
from gazedash.settings import DEFAULTS, SCOPE_SETTINGS
from gazedash.views.parts import Content
from gazedash.views.view import View


def render_neighbors(view: View) -> Content:
    if not np.isfinite(view.study.outcomes).any() and list_default_targets(view.study):
        raise Unavailable(
            "There is no test score, since trials.csv has no outcomes. The Traits page predicts "
            "this study's measures from similar scanpaths."
        )
    return _render_headline(view, scores.ANALYSIS)


def render_successor(view: View) -> Content:
    return _render_headline(view, successor.ANALYSIS)


def render_pooled(view: View) -> Content:
    return _render_headline(view, models.ANALYSIS)


def _render_headline(view: View, analysis: Analysis) -> Content:
    """Render the default summary, whatever measure or space was last chosen on another page."""
    default_scope = {name: getattr(DEFAULTS, name) for name in SCOPE_SETTINGS}
    summary = analysis.summarize(view.with_settings(**default_scope))
    evaluation, figure = summary.evaluation, None
    if evaluation and evaluation.metrics.q2 is not None:
        q2_values = evaluation.metrics.q2, evaluation.baseline.q2
        figure = plot_q2_against_baseline(*q2_values, evaluation.target.name)
    return Content(summary.text, summary.tone, figure=figure, note=summary.note)
