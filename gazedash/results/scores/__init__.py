"""Does gaze predict the test score? The neighbor model of Bardach et al. (2024)."""

from gazedash.results.alignment import (
    BARDACH_2024,
    SIMILARITY_SETTINGS,
    check_similarity_requirements,
)
from gazedash.results.analysis import Analysis
from gazedash.results.run import Run
from gazedash.results.scores.fits import get_observed_scores
from gazedash.results.scores.tables import COLUMNS, TABLES
from gazedash.results.scores.text import describe_score_methods, summarize_scores


def check_score_requirements(run: Run) -> None:
    get_observed_scores(run)
    check_similarity_requirements(run)


def check_blind_requirements(run: Run) -> None:
    check_score_requirements(run)
    _ = run.with_control("blind").gaze  # raises without targets and distractors


ANALYSIS = Analysis(
    name="scores",
    requirements={
        "Scores from gaze": check_score_requirements,
        "The blind control": check_blind_requirements,
    },
    summarize=summarize_scores,
    describe_methods=describe_score_methods,
    tables=TABLES,
    settings=(*SIMILARITY_SETTINGS, "k", "trim", "fdr", "folds", "participant", "item"),
    columns=COLUMNS,
    references=(BARDACH_2024,),
)
