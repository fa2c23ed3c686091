"""What is in this data, and can it be trusted? Counts, quality and descriptive statistics."""

from gazedash.results import offsets
from gazedash.results.analysis import Analysis, Table
from gazedash.results.descriptives import quality, variables
from gazedash.results.run import Run


def describe_methods(run: Run) -> str:
    variables.get_correlations(run)
    return (
        "Descriptive correlations between scores and measures are Pearson's r among the "
        "participants with both values, with two-sided p-values that are not corrected for the "
        "number of pairs."
    )


ANALYSIS = Analysis(
    name="study",
    requirements={
        "Counts and quality": lambda run: run.study,
        "Descriptives": variables.get_variables,
        "Calibration offsets": offsets.check_offset_requirements,
    },
    summarize=quality.summarize_quality,
    describe_methods=describe_methods,
    tables={
        "study_counts": Table(
            quality.build_counts_table, "What was recorded, and what is left to analyse."
        ),
        "study_notes": Table(
            quality.build_notes_table, "What was doubtful, assumed or ignored in reading the study."
        ),
        "tracking": Table(
            quality.build_tracking_table, "Each participant's tracking ratio, trials and fixations."
        ),
        "exclusions": Table(quality.build_exclusions_table, "Who is excluded, and why."),
        "offsets": Table(offsets.build_offsets_table, "Each participant's calibration offset."),
        "descriptives": Table(
            variables.build_descriptives_table,
            "n, mean, SD and range of the total, the block scores and each measure.",
        ),
        "distributions": Table(variables.build_distributions_table, "Their histograms."),
        "correlations": Table(variables.build_correlations_table, "Their pairwise correlations."),
        "participant_values": Table(
            variables.build_values_table, "Each analysed participant's scores, measures and groups."
        ),
    },
    settings=("group",),
    columns={**variables.COLUMNS, **quality.COLUMNS, **offsets.COLUMNS},
)
