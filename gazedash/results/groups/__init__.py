"""The Groups analysis: differences between groups or conditions, and the long tables of metrics."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from gazedash.results.alignment import check_similarity_requirements
from gazedash.results.analysis import Analysis, Table
from gazedash.results.group_fits import GROUP_FITS
from gazedash.results.groups import differences, metrics
from gazedash.results.groups.comparison import Comparison, list_comparisons, stack_comparisons
from gazedash.results.groups.text import describe_groups_methods, summarize_groups
from gazedash.results.run import Run


def check_requirements(run: Run) -> None:
    list_comparisons(run)
    check_similarity_requirements(run)


def _make_table(build_rows: Callable[[Run, Comparison], pd.DataFrame], about: str) -> Table:
    return Table(partial(stack_comparisons, build_rows=build_rows), about)


TABLES = {
    "group_differences": _make_table(
        differences.build_scoped_similarity_rows,
        "Similarity within levels less that between them, over all items and for each.",
    ),
    "group_levels": _make_table(
        differences.build_level_rows, "Each level's participants, trials and fixations."
    ),
    "density_differences": _make_table(
        differences.build_density_difference_rows,
        "The difference in fixation density in each cell of the screen, with its clusters.",
    ),
    "aoi_differences": _make_table(
        differences.build_aoi_difference_rows, "The difference in each metric of each AOI."
    ),
    "aoi_means": _make_table(
        differences.build_aoi_mean_rows,
        "Each participant's mean AOI metrics at each level, adjusted for items.",
    ),
    "transition_differences": _make_table(
        differences.build_transition_difference_rows,
        "The difference in each transition's share of a trial's steps.",
    ),
    "sr_differences": _make_table(
        differences.build_sr_difference_rows, "The difference in each cell of the trial SRs."
    ),
    "time_course_differences": _make_table(
        differences.build_time_course_rows,
        "The difference in each AOI's share of each time bin, with its clusters.",
    ),
    "aoi_metrics": Table(
        metrics.build_aoi_metrics_table, "Dwell, counts and latency of each trial and AOI."
    ),
    "trial_metrics": Table(
        metrics.build_trial_metrics_table,
        "Each trial's oculomotor, entropy and recurrence measures.",
    ),
    "group_fits": GROUP_FITS,
    "transitions": Table(
        metrics.build_transitions_table, "Each trial's counts of steps from one AOI to the next."
    ),
}

COLUMNS = {
    "variable": "The group or condition whose levels are compared.",
    "assignment": "How labels are permuted: between participants, within them, or over items.",
    "statistic": "Mean similarity within levels less that between them. Levels weigh equally.",
    "within": "Mean similarity of two scanpaths of one level.",
    "between": "Mean similarity of two scanpaths of different levels.",
    "z": "The statistic at equal amounts of gaze, divided by its standard error.",
    "p": "Permutation p. For a difference, it includes the control for the amount of gaze.",
    "p_uncontrolled": "p without the control for the amount of gaze. Data loss can lower it.",
    "p_adjusted": "p corrected across the items, the table's rows, or the levels of a map.",
    "model": "The neighbour, SR or pooled model. The baseline does not know where anyone looked.",
    "verdict": "Differs or predicts needs a corrected p ≤ .05, beyond the amount of gaze.",
    "n": "Participants in the test. For a condition of the item, the differences count items.",
    "reference": "The level, or the rest, that is subtracted.",
    "mean": "The level's mean, adjusted for items.",
    "reference_mean": "The reference's mean, adjusted for items.",
    "difference": "The level's mean less the reference's.",
    "low": "Lower end of the difference's 95% interval.",
    "high": "Upper end of the difference's 95% interval.",
    "effect_size": "Hedges' g. Within participants, it is in SDs of their differences.",
    "effect_size_low": "Lower end of the effect size's 95% interval.",
    "effect_size_high": "Upper end of the effect size's 95% interval.",
    "cluster": "The cell's cluster, numbered from the heaviest. Its p is the whole cluster's.",
    "dwell_ms": "Summed duration of the fixations on the AOI.",
    "dwell_share": "Dwell time as a share of the trial's fixation time.",
    "fixation_count": "The number of fixations.",
    "visit_count": "The number of runs of consecutive fixations on the AOI.",
    "time_to_first_fixation_ms": "From the stimulus onset. Empty if the AOI was never fixated.",
    "first_visit_ms": "Summed duration of the fixations of the first visit.",
    "mean_amplitude": "Mean distance between consecutive fixations, in pixels.",
    "path_length": "Summed distance between consecutive fixations, in pixels.",
    "transition_entropy": "Entropy of the next fixation's AOI given the current one, in bits.",
    "recurrence": "Per cent of pairs of fixations that lie within recurrence_radius.",
    "determinism": "Per cent of recurrent pairs that repeat a sequence of fixations.",
    "laminarity": "Per cent of recurrent pairs that belong to a run of fixations in one region.",
}

ANALYSIS = Analysis(
    "groups",
    {
        "Groups and conditions": check_requirements,
        "Density differences": differences.check_density_requirements,
        "Transition and SR differences": differences.check_transition_requirements,
    },
    summarize_groups,
    describe_groups_methods,
    TABLES,
    settings=(
        *("compare_by", "level", "item", "participant", "metric", "space", "alpha", "gamma"),
        *("alphabet", "bins", "alignment", "drop_first", "recurrence_radius"),
        *("border_percent", "grid_rows", "grid_columns", "hotspots"),
        *("measure", "k", "trim", "components", "kept_components"),
    ),
    columns=COLUMNS,
    references=(
        "Maris, E., and Oostenveld, R. (2007). Nonparametric statistical testing of EEG- and "
        "MEG-data. Journal of Neuroscience Methods, 164(1), 177–190.",
        "Székely, G. J., and Rizzo, M. L. (2014). Partial distance correlation with methods for "
        "dissimilarities. Annals of Statistics, 42(6), 2382–2412.",
    ),
)
