"""The Successor page: which scan patterns go with a measure?"""

from gazedash.results.successor import ANALYSIS
from gazedash.views.classification import make_classification_panel
from gazedash.views.parts import Click, Page, Panel
from gazedash.views.shared import ITEM, LEVEL
from gazedash.views.successor import controls, panels

OPEN_PARTICIPANT = Click(("participant",), page="scanpaths")
SLIDERS = ("gamma", "alpha")

PAGE = Page(
    slug="successor",
    title="Successor",
    question="Which scan patterns go with a measure?",
    controls={
        "Model": (controls.MEASURE, controls.SPACE, controls.GAMMA, controls.ALPHA, LEVEL),
        "State space": (ITEM, controls.DROP_FIRST, *controls.SPACE_SIZES),
        "Measures × spaces": (controls.MEASURE_SET, controls.MORE_SPACES),
    },
    panels=(
        Panel("answer", "", panels.render_answer, export="sr_fits"),
        Panel(
            "fixed_weights",
            "Weights at the sliders",
            panels.render_fixed_weights,
            "A successor representation (SR) counts how soon and how often each receiver state "
            "follows each sender.",
            width=4,
            export="sr_weights",
            preload=SLIDERS,
        ),
        Panel(
            "fixed_predictions",
            "Fit at the sliders",
            panels.render_fixed_predictions,
            "For exploring. Picking a position by its result is tuning, and flatters the fit.",
            width=4,
            export="sr_predictions",
            click=OPEN_PARTICIPANT,
            preload=SLIDERS,
        ),
        Panel(
            "space",
            "The state space",
            panels.render_state_space,
            "A sample of everyone's fixations on one item, coloured by state.",
            width=4,
            export="sr_states",
        ),
        Panel(
            "fixed_components",
            "Components at the sliders",
            panels.render_fixed_components,
            "The weights are a weighted sum of these principal components.",
            export="sr_weights",
        ),
        Panel(
            "weights",
            "Tuned weights",
            panels.render_tuned_weights,
            "Means over folds. Noise has weights too: read them only where there is evidence.",
            width=4,
            export="sr_weights",
        ),
        Panel(
            "predictions",
            "Tuned fit",
            panels.render_tuned_predictions,
            "The figure to report. Each participant is held out of everything, tuning included.",
            width=4,
            export="sr_predictions",
            click=OPEN_PARTICIPANT,
        ),
        Panel(
            "surface",
            "Fit by α and γ",
            panels.render_surface,
            "Scattered folds mean that α and γ are poorly determined. Click to set the sliders.",
            width=4,
            export="sr_surface",
            click=Click(("alpha", "gamma"), panel="fixed_predictions"),
        ),
        Panel(
            "components",
            "Tuned components",
            panels.render_tuned_components,
            "Shares of variance are in the training participants, so noise has some too.",
            export="sr_weights",
        ),
        make_classification_panel(
            panels.evaluate_tuned_target, controls.MEASURE, "sr_classification", [controls.SPACE]
        ),
        Panel(
            "baselines",
            "Against simpler models",
            panels.render_baselines,
            "Transitions are the same model with γ = 0. Metrics are fixation duration, saccade "
            "amplitude and fixations per trial. Gain is the SR's Q² less theirs.",
            width=8,
            export="sr_fits",
        ),
        Panel("measure", "The measure", panels.render_measure, width=4),
        Panel(
            "loadings",
            "The general factor",
            panels.render_loadings,
            "Fitted once on everyone who has all its parts. It uses no gaze.",
            export="factor_loadings",
        ),
        Panel(
            "overview",
            "Measures × spaces",
            panels.render_overview,
            "r and Q² are cross-validated; fit R² is on everyone. Click a cell to open its model.",
            export="sr_overview",
            click=Click(("measure", "space"), panel="answer"),
        ),
        Panel(
            "examples",
            "Illustrative scanpaths",
            panels.render_examples,
            "Of the five highest and five lowest scorers' trials, the pair that the weights tell "
            "apart best. It is chosen to be extreme, and is no evidence.",
            export="sr_examples",
            click=Click(("participant", "item"), page="scanpaths"),
        ),
    ),
    tables=ANALYSIS.tables,
    columns=ANALYSIS.columns,
)
