"""The panel that shows any model's classification of a group."""

from collections.abc import Sequence

from gazedash.figures.classification import plot_classification
from gazedash.results.classification import TargetEvaluator, evaluate_without_test
from gazedash.results.targets import get_target
from gazedash.views.controls import Control, Picker
from gazedash.views.parts import Content, Panel
from gazedash.views.view import View
from gazedash.views.wording import build_classification_stats


def make_classification_panel(
    evaluate_target: TargetEvaluator, measure: Picker, export: str, controls: Sequence[Control] = ()
) -> Panel:
    """Make a panel that is empty, and so hidden, unless the `measure` picker holds a group.

    `export` names the model's `make_classification_table`, and `controls` are any further pickers
    that define the model.
    """

    def render_classification(view: View) -> Content:
        name = view.get_value(measure)
        if not name or name in view.study.config.factors or get_target(view, name).kind != "group":
            return Content()
        evaluation = evaluate_without_test(view.with_controls(*controls), evaluate_target, name)
        assert evaluation.classification is not None
        return Content(
            stats=build_classification_stats(evaluation),
            figure=plot_classification(evaluation.classification, evaluation.target.labels),
        )

    return Panel(
        "classification",
        "Classification",
        render_classification,
        "Held-out participants only. Each is assigned to the level that is predicted highest "
        "relative to its share of the training participants.",
        export=export,
    )
