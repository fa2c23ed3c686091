"""The Strategies analysis: which ways of solving an item recur, and which work?"""

from gazedash.analysis.indicators import LABEL_THRESHOLD
from gazedash.results.alignment import (
    BARDACH_2024,
    SIMILARITY_SETTINGS,
)
from gazedash.results.analysis import Analysis, Table
from gazedash.results.strategies import indicators, representatives
from gazedash.results.strategies.summary import describe_methods, summarize

ANALYSIS = Analysis(
    name="strategies",
    requirements={
        "Strategies": representatives.check_requirements,
        "Strategy signs": indicators.check_requirements,
        "Strategy signs against success": indicators.check_correlation_requirements,
    },
    summarize=summarize,
    describe_methods=describe_methods,
    tables={
        "strategies": Table(
            representatives.build_strategy_table, "Each item's representative scanpaths."
        ),
        "trial_signs": Table(
            indicators.build_trial_indicator_table, "The strategy signs of each trial."
        ),
        "person_signs": Table(
            indicators.build_participant_table, "Each participant's mean strategy signs."
        ),
        "block_signs": Table(indicators.build_block_table, "Each block's mean strategy signs."),
        "sign_success_by_item": Table(
            indicators.build_item_correlation_table, "Signs against success, by item."
        ),
        "sign_success_by_block": Table(
            indicators.build_block_correlation_table, "Signs against success, by block."
        ),
    },
    settings=(
        *SIMILARITY_SETTINGS,
        *("list_size", "rounds", "trim", "item", "informative", "k", "fdr"),
    ),
    columns={
        "rank": "The round in which the representative was found.",
        "references": "How many of the participants left list this scanpath among their most "
        "similar.",
        "success_rate": "Share right, or mean points, among those of the group who answered.",
        "success_low": "Lower end of its 95% interval: Wilson's, or a t interval for points.",
        "success_high": "Upper end of its 95% interval.",
        "people": "How many participants the row describes.",
        "answered": "How many of the group have an outcome: the n of the success rate.",
        "share": "The group's share of the item's scanpaths.",
        "label": f"Which way the lean points, where it reaches {LABEL_THRESHOLD}.",
        "toggles": "Moves between the question and the options, either way.",
        "toggles_per_second": "Toggles per second of fixation time.",
        "question_share": "Share of fixation time spent on the question.",
        "first_stay_ms": "Time on the question before gaze first leaves it for an option.",
        "share_before_options": "Share of fixation time before the first look at an option.",
        "options_visited": "How many different options were looked at.",
        "lean": "From −1 (response elimination) to 1 (constructive matching), against the item's "
        "other trials.",
        "sign": "The strategy sign that the row describes.",
        "mean": "The mean over participants of each participant's mean.",
        "mean_low": "Lower end of the mean's 95% interval.",
        "mean_high": "Upper end of the mean's 95% interval.",
        "r_success": "Partial correlation of the sign with success, given the amount of gaze and "
        "any covariates.",
        "p_success": "Two-sided p of the partial correlation.",
        "p_success_adjusted": "That p after Benjamini-Hochberg correction across items or blocks.",
        "r_raw": "The correlation with nothing partialled out. Longer trials alone can cause it.",
        "p_raw": "Two-sided p of the raw correlation.",
        "p_raw_adjusted": "That p after Benjamini-Hochberg correction across items or blocks.",
        "verdict": "Predicts needs the raw and the partial test, and the trimmed control.",
    },
    references=(BARDACH_2024,),
)
