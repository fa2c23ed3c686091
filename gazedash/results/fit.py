"""A model's evaluation, as typed values, as a table row and as a sentence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazedash.analysis.answer_controls import Control
from gazedash.arrays import Floats, Ints
from gazedash.formatting import (
    format_count,
    format_list,
    format_number,
    join_sentences,
    join_words,
)
from gazedash.results.analysis import Summary, Tone
from gazedash.results.targets import Target
from gazedash.stats.classification import ClassificationMetrics
from gazedash.stats.gain import Gain
from gazedash.stats.metrics import RegressionMetrics
from gazedash.stats.verdict import MIN_GAIN, MIN_PARTICIPANTS, SIGNIFICANCE, Verdict

TONES: dict[Verdict, Tone] = {
    Verdict.PREDICTS: "good",
    Verdict.FAILS_CONTROL: "caution",
    Verdict.RELATED: "caution",
    Verdict.NO_EVIDENCE: "none",
    Verdict.UNTESTED: "plain",
}
CONTROL_DESCRIPTIONS: dict[Control, str] = {
    "blind": "with target and distractors merged",
    "trimmed": "with the end of each trial cut",
}
COLUMNS = {
    "n": "The number of participants in the fit.",
    "r": "Correlation of held-out predictions with what was observed.",
    "r_low": "Lower end of r's 95% bootstrap interval. It describes; the shuffle test decides.",
    "r_high": "Upper end of r's 95% bootstrap interval.",
    "r2": "The square of r, as Hayes and Henderson report it. Empty when r is negative.",
    "q2": "Share of variance predicted in held-out participants. 0 is no better than the mean.",
    "rmse": "Typical prediction error, in the measure's own units.",
    "p": "How often shuffled data did at least as well.",
    "p_adjusted": "p after Benjamini-Hochberg correction across the table.",
    "verdict": "Predicts needs the shuffle test, a gain over the baseline, and the controls.",
    "tested_r": "The correlation that the shuffle test compares with the shuffles.",
    "chance_r": "The mean of that correlation over the shuffles. It is seldom 0.",
    "permutations": "The number of shuffles behind p.",
    "shared_baseline_q2": "Q² without knowing where anyone looked: from the items seen, the amount "
    "of gaze, duration, amplitude, fixation count and any covariates.",
    "baseline_gain": "The gain in Q² over that baseline, or over the mean if that does better.",
    "baseline_gain_p": f"One-sided p of the gain. A gain under {MIN_GAIN} counts as none.",
    "blind_q2": "Q² with target and distractors merged. Run only if the other tests pass.",
    "trimmed_q2": "Q² with the end of each trial cut. Run only if the other tests pass.",
    "auc": "The chance that a member of a level is predicted above a non-member.",
    "auc_low": "Lower end of the AUC's 95% bootstrap interval.",
    "auc_high": "Upper end of the AUC's 95% bootstrap interval.",
    "balanced_accuracy": "The share classified correctly, averaged over the levels.",
}
CLASSIFICATION_COLUMNS = ("auc", "auc_low", "auc_high", "balanced_accuracy")
MAX_NAMED = 4


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model's held-out predictions of one target, with their tests and verdict.

    Predictions have one row for each of `target.split_levels()`, and NaN outside the fit.
    """

    target: Target
    predicted: Floats  # (levels, participants)
    baseline_predicted: Floats
    folds: Ints  # (participants,) −1 outside the fit
    n_clusters: int
    metrics: RegressionMetrics  # with the unadjusted p
    statistics: Floats  # (1 + permutations,) the tested correlation: real, then permuted
    p_adjusted: float | None
    n_tests: int  # the size of the family
    baseline: RegressionMetrics
    covariates: tuple[str, ...]
    gain: Gain
    controls: Mapping[Control, "Evaluation | None"]  # those that ran; None if it had no fit
    verdict: Verdict
    classification: ClassificationMetrics | None  # for a group
    baseline_classification: ClassificationMetrics | None

    @property
    def tone(self) -> Tone:
        return TONES[self.verdict]

    @property
    def chance_r(self) -> float | None:
        """The mean of the tested correlation under the null hypothesis."""
        permuted = self.statistics[1:]
        return float(np.nanmean(permuted)) if np.isfinite(permuted).any() else None

    def to_row(self) -> dict[str, Any]:
        """Return the columns of a table of fits. A figure that does not exist is NaN."""
        control_q2 = {name: one.metrics.q2 for name, one in self.controls.items() if one}
        row = {
            **build_metrics_row(self.metrics),
            "p_adjusted": self.p_adjusted,
            "verdict": self.verdict.value,
            "tested_r": float(self.statistics[0]),
            "chance_r": self.chance_r,
            "permutations": len(self.statistics) - 1,
            "shared_baseline_q2": self.baseline.q2,
            "baseline_gain": self.gain.q2,
            "baseline_gain_p": self.gain.p,
            **{f"{name}_q2": control_q2.get(name) for name in CONTROL_DESCRIPTIONS},
        }
        if self.classification:
            row |= {name: getattr(self.classification, name) for name in CLASSIFICATION_COLUMNS}
        return {name: np.nan if value is None else value for name, value in row.items()}

    def describe(self, subject: str = "gaze") -> str:
        """State the verdict and its reason, for a singular `subject` such as "the SR model"."""
        claim = format_verdict(self.verdict, subject, self.target.phrase, self.covariates)
        return join_sentences(claim, self._explain_verdict())

    def summarize(self, subject: str = "gaze", note: str = "") -> Summary:
        correction = f"p is corrected across {self.n_tests:,} tests." if self.n_tests > 1 else ""
        return Summary(self.describe(subject), self.tone, self, join_sentences(correction, note))

    def _explain_verdict(self) -> str:
        match self.verdict:
            case Verdict.PREDICTS if "blind" in self.controls:
                return "The result survives the blind and trimmed controls."
            case Verdict.PREDICTS if self.controls:
                return (
                    "The result survives the trimmed control. With no blind control, a look at the "
                    "chosen answer is not ruled out."
                )
            case Verdict.FAILS_CONTROL:
                failures = [
                    f"the {name} control ({CONTROL_DESCRIPTIONS[name]}"
                    + (f", Q² is {format_number(one.metrics.q2)})" if one else ")")
                    for name, one in self.controls.items()
                    if one is None or one.verdict is not Verdict.PREDICTS
                ]
                return (
                    f"It does not survive {' or '.join(failures)}, so gaze may only be giving away "
                    "the chosen answer."
                )
            case Verdict.RELATED:
                return (
                    f"The tested r is {format_number(self.statistics[0])}, where chance gives "
                    f"{format_number(self.chance_r)}. Its gain in Q² over the baseline is "
                    f"{format_number(self.gain.q2)} (95% interval {format_number(self.gain.low)} "
                    f"to {format_number(self.gain.high)})."
                )
            case Verdict.UNTESTED if self.n_clusters < MIN_PARTICIPANTS:
                return (
                    f"A test needs {MIN_PARTICIPANTS} independent participants, and there are "
                    f"{self.n_clusters}."
                )
            case Verdict.UNTESTED:
                return (
                    f"With {format_count(len(self.statistics) - 1, 'shuffle')} and "
                    f"{format_count(self.n_tests, 'test')}, p cannot reach {SIGNIFICANCE}. Raise "
                    "the number of shuffles."
                )
        return ""


def build_metrics_row(metrics: RegressionMetrics) -> dict[str, Any]:
    """Return the first columns of every table of fits, for a row that makes no claim."""
    names = ("n", "r", "r2", "q2", "rmse", "p", "r_low", "r_high")
    return {name: np.nan if (value := getattr(metrics, name)) is None else value for name in names}


def format_verdict(
    verdict: Verdict, subject: str, target: str, covariates: tuple[str, ...] = ()
) -> str:
    beyond = f" beyond {join_words(covariates)}" if covariates else ""
    sentence = {
        Verdict.PREDICTS: f"{subject} predicts {target}{beyond}.",
        Verdict.FAILS_CONTROL: f"{subject} is related to {target}, but the result fails a control.",
        Verdict.RELATED: f"{subject} is related to {target}, but no better than the baseline.",
        Verdict.NO_EVIDENCE: f"there is no evidence that {subject} predicts {target}.",
        Verdict.UNTESTED: f"whether {subject} predicts {target} has not been tested.",
    }[verdict]
    return sentence[0].upper() + sentence[1:]


def find_strongest(evaluations: Mapping[Any, Evaluation]) -> list[Evaluation]:
    """Return the evaluations that share the strongest verdict, by descending Q²."""
    verdicts = {one.verdict for one in evaluations.values()}
    best = next(verdict for verdict in Verdict if verdict in verdicts)
    strongest = [one for one in evaluations.values() if one.verdict is best]
    return sorted(strongest, key=lambda one: -(one.metrics.q2 or 0))


def summarize_family(
    evaluations: Mapping[Any, Evaluation], subject: str = "gaze", note: str = ""
) -> Summary:
    """Summarize several targets by the strongest verdict among them."""
    strongest = find_strongest(evaluations)
    best = strongest[0].summarize(subject, note)
    n_targets = len({one.target.name for one in evaluations.values()})
    if n_targets == 1:
        return best
    verdict, names = strongest[0].verdict, [*dict.fromkeys(one.target.name for one in strongest)]
    if verdict in (Verdict.NO_EVIDENCE, Verdict.UNTESTED):
        targets = f"any of the {n_targets:,} measures"
    else:
        targets = f"{len(names):,} of {n_targets:,} measures ({format_list(names, MAX_NAMED)})"
    text = format_verdict(verdict, subject, targets, strongest[0].covariates)
    return Summary(text, best.tone, best.evaluation, best.note)
