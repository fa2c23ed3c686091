"""Models: what does gaze add to other measures?"""

from dataclasses import replace

from gazedash.results.models import ANALYSIS
from gazedash.results.models.pooled import evaluate_target
from gazedash.views.classification import make_classification_panel
from gazedash.views.controls import Slider
from gazedash.views.models import nets, pooled
from gazedash.views.parts import Click, Page, Panel
from gazedash.views.shared import LEVEL, SEQUENCE_CONTROLS, K

FOLDS = Slider("folds", "Folds", 2, 20, paper=10, live=False, help="Parts held out in turn.")
SHUFFLES = Slider(
    "model_shuffles", "Shuffles", 0, 1000, 50, live=False, help="More allow a smaller p."
)

POOLED_PANELS = (
    Panel("answer", "", pooled.render_answer, export="pooled_fits"),
    Panel(
        "pooled",
        "The pooled model",
        pooled.render_predictions,
        "Ridge regressions on everything that gaze offers. Each participant is predicted by a "
        "model that never saw them. Click a point to see their scanpaths.",
        width=6,
        export="pooled_predictions",
        click=Click(("participant",), "scanpaths"),
    ),
    Panel(
        "beside_papers",
        "Beside the papers' models",
        pooled.render_comparison,
        "The pooled model and the baseline are held out by folds. The papers' models leave out one "
        "participant at a time (SRs: up to 300), which gives them a little more to learn from.",
        width=6,
        export="model_comparison",
    ),
    make_classification_panel(evaluate_target, pooled.MEASURE, "pooled_classification"),
    Panel(
        "families",
        "What each family of features gives",
        pooled.render_families,
        "Families overlap, so one may predict well on its own and yet not be missed. Differences "
        "of a few hundredths are noise.",
        width=5,
        export="pooled_families",
    ),
    Panel(
        "features",
        "SR cells and metrics that carry weight",
        pooled.render_feature_weights,
        "The mean over folds, with a line from the least to the greatest. Folds share most of "
        "their participants, so a stable weight is not a significant one.",
        width=7,
        export="pooled_features",
    ),
    Panel(
        "map",
        "Where high and low scorers look",
        pooled.render_map,
        "The difference in the share of fixation time between the top and the bottom third, or "
        "between two levels. It describes, and is no test.",
        width=6,
        export="pooled_maps",
    ),
    Panel(
        "items",
        "The items that carry the signal",
        pooled.render_items,
        "Each held-out participant is predicted from one item, and compared with what the baseline "
        "leaves over. Click a bar to see its map.",
        width=6,
        export="pooled_items",
        click=Click(("item",), panel="map"),
        on_request=True,
    ),
    Panel(
        "learning_curves",
        "Would more data help?",
        pooled.render_learning_curves,
        "The mean and range over three random subsets. A curve that still rises at its end would "
        "gain from more.",
        width=7,
        export="pooled_learning_curves",
        on_request=True,
    ),
    Panel(
        "offsets",
        "After offset correction",
        pooled.render_offsets,
        "Fixation maps also pick up a difference in calibration. A result that rests on one "
        "shrinks here.",
        width=5,
        export="pooled_offsets",
        on_request=True,
    ),
    Panel(
        "feature_sets",
        "What the pooled model draws on",
        pooled.render_family_shares,
        "Each family's share by its evidence: the mean over folds, and the range.",
        width=4,
        export="pooled_weights",
    ),
    Panel(
        "every_measure",
        "The pooled model for every measure",
        pooled.render_every_measure,
        "p is corrected across the measures. The score is the test's one planned outcome, and "
        "stands alone. Click a row to open it.",
        width=8,
        export="pooled_fits",
        click=Click(("measure",), panel="answer"),
    ),
)

NET_PANELS = (
    Panel(
        "nets",
        "Gaze and other measures",
        nets.render_fits,
        "Elastic nets that predict the score. Gaze is the score that neighbours predict. Where "
        "participants attempted different items, every net knows which.",
        width=7,
        export="net_fits",
    ),
    Panel(
        "gains",
        "What each adds to the other",
        nets.render_gains,
        "With 95% intervals. A gain for gaze counts only if its own net predicts.",
        width=5,
        export="net_gains",
    ),
    Panel(
        "weights",
        "Weights",
        nets.render_weights,
        "The mean over folds, with a line from the least to the greatest.",
        width=6,
        export="net_weights",
    ),
    Panel(
        "regression",
        "Multiple regression",
        nets.render_regression,
        "Fitted on everyone who has all the predictors, so it describes and does not predict. "
        "Participants are each other's neighbours, which makes the p of gaze too small.",
        width=6,
        export="regression",
    ),
    Panel(
        "net_tests",
        "Shuffle tests of the nets",
        nets.render_tests,
        "The tested r is on what the items attempted leave over.",
        width=6,
        export="net_tests",
    ),
    Panel(
        "splits",
        "Random 90/10 splits",
        nets.render_splits,
        "Boxes hold the middle half of the splits, and whiskers 95%.",
        width=6,
        export="net_splits",
        on_request=True,
    ),
)

PAGE = Page(
    slug="models",
    title="Models",
    question="What does gaze add to other measures?",
    controls={
        "Pooled model": (pooled.MEASURE, pooled.MEASURE_SET),
        "All models": (replace(K, live=False), FOLDS, SHUFFLES),
        "To inspect": (nets.MODEL, pooled.ITEM, LEVEL),
        "Sequences": SEQUENCE_CONTROLS,
    },
    panels=(*POOLED_PANELS, *NET_PANELS),
    tables=ANALYSIS.tables,
    columns=ANALYSIS.columns,
)
