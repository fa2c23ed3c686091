"""A methods section, assembled from the analyses that the study supports."""

import copy
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version

import numpy as np

from gazedash.analysis.similarity import get_similarity_measure
from gazedash.errors import Unavailable
from gazedash.formatting import format_count, join_sentences, join_words
from gazedash.results.alignment import describe_similarity
from gazedash.results.analysis import Analysis
from gazedash.results.evaluation import list_controls
from gazedash.results.offsets import describe_offset_correction
from gazedash.results.registry import ANALYSES
from gazedash.results.run import Pending, Run
from gazedash.stats.verdict import MIN_GAIN, SIGNIFICANCE
from gazedash.study import describe_selection, get_exclusion_reasons

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas")
# The analyses whose verdicts come from results/evaluation.py.
PREDICTIVE_ANALYSES = ("scores", "traits", "successor", "models")


def write_methods(run: Run, analyses: Iterable[Analysis] | None = None) -> str:
    """Write plain paragraphs on `analyses` (by default, all) that name no participant.

    An analysis whose requirements are not met, or that has ended without a result, is left out.
    """
    paragraphs = {}
    references: dict[str, None] = {}
    for analysis in ANALYSES.values() if analyses is None else analyses:
        with suppress(Unavailable):
            _check_available(run, analysis)
            paragraphs[analysis.name] = analysis.describe_methods(run)
            references |= dict.fromkeys(analysis.references)
    with suppress(Unavailable):
        similarity = describe_similarity(run)
        names = [name for name, text in paragraphs.items() if similarity in text]
        for name in names[1:]:  # each analysis states it, since it may be the only one
            paragraphs[name] = " ".join(paragraphs[name].replace(similarity, "").split())
        if names:
            references[get_similarity_measure(run.settings.alignment).citation] = None
    parts = [
        _describe_data(run),
        *paragraphs.values(),
        _describe_inference(run) if paragraphs.keys() & PREDICTIVE_ANALYSES else "",
        _describe_software(run),
        "\n".join(["References", *sorted(references)]) if references else "",
    ]
    return "\n\n".join(filter(None, parts))


def _check_available(run: Run, analysis: Analysis) -> None:
    next(iter(analysis.requirements.values()))(run)
    cached_only = copy.copy(run)
    cached_only.wait = False
    with suppress(Pending):
        analysis.summarize(cached_only)


def _describe_data(run: Run) -> str:
    study, settings = run.study, run.settings
    gaze, n_total = study.gaze, len(run.full_study.participant_ids)
    excluded = get_exclusion_reasons(run.full_study, settings)
    n_by_name = len(set(excluded) & set(settings.exclude))
    grounds = [f"{n_by_name:,} by name"] if n_by_name else []
    if settings.min_tracking and np.isfinite(run.full_study.tracking_ratio).any():
        is_stated = np.isfinite(run.full_study.stated_tracking_ratio).any()
        ratio = "share of valid samples" if is_stated else "fixation time over trial time"
        grounds.append(
            f"{len(excluded) - n_by_name:,} for a tracking ratio ({ratio}) under "
            f"{settings.min_tracking:g}"
        )
    dropped = [f"{count:,} with {reason}" for reason, count in study.dropped.items()]
    filters_only = run.with_settings(exclude=(), min_tracking=0)
    n_clusters = len(np.unique(gaze.cluster[gaze.has_gaze]))
    basis = f"one value of {settings.cluster_column} or " if settings.cluster_column else ""
    return join_sentences(
        "The data are simulated: no person took part." if study.config.simulated else "",
        study.config.fixation_detection,
        f"Fixations were dropped beforehand: {join_words(dropped)}." if dropped else "",
        describe_selection(run.full_study, filters_only.study, filters_only.settings),
        f"Of {n_total:,} participants, we excluded {join_words(grounds)}."
        if grounds
        else "No participant was excluded.",
        f"We analysed {format_count(len(gaze.x), 'fixation')} from "
        f"{format_count(int(gaze.has_gaze.sum()), 'participant')} on "
        f"{format_count(len(np.unique(gaze.trial_item)), 'item')}.",
        describe_offset_correction(run),
        f"Participants with {basis}identical gaze formed {n_clusters:,} clusters, which shared "
        "folds, were never each other's neighbours, and were permuted together."
        if n_clusters < gaze.has_gaze.sum()
        else "",
    )


def _describe_inference(run: Run) -> str:
    settings, controls = run.settings, list_controls(run)
    fit = "Fits are r and Q² = 1 − SSE/SST of the held-out predictions, pooled over the folds."
    if not (settings.shuffles or settings.model_shuffles):
        return f"{fit} No permutation test was run."
    metrics = ["mean fixation duration"] if run.study.gaze.has_durations else []
    metrics += ["saccade amplitude"] if run.study.gaze.has_positions else []
    descriptions = {
        "blind": "with targets and distractors merged (blind)",
        "trimmed": f"without the last {settings.trim:.0%} of fixation time (trimmed)",
    }
    repeats = join_words([descriptions[name] for name in controls]) if controls else ""
    predictors = ["the items seen", "the amount of gaze", *metrics, "fixations per trial"]
    return join_sentences(
        fit,
        "Permutation tests were one-sided, and corrected by Benjamini-Hochberg across each table; "
        "where a table was large, its strongest tests were repeated with more permutations.",
        "The baseline was a ridge regression, on the same folds, on "
        f"{join_words([*predictors, *settings.covariates])}.",
        f"A model was said to predict if its corrected p was at most {SIGNIFICANCE}, and its Q² "
        f"exceeded both 0 and the baseline's by at least {MIN_GAIN}, with p ≤ {SIGNIFICANCE} in a "
        "one-sided paired t-test of the squared errors.",
        f"Both tests also had to pass {repeats}." if repeats else "",
    )


def _describe_software(run: Run) -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return (
        f"We used gazedash {version('gazedash')} (Python {platform.python_version()}, {libraries}) "
        f"with random seed {run.settings.seed}."
    )
