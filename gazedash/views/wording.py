"""A summary and its fit as a panel's content, the same on every page."""

from gazedash.formatting import format_number, format_p_value
from gazedash.results.analysis import Summary
from gazedash.results.fit import COLUMNS, Evaluation, RegressionMetrics
from gazedash.views.parts import Content, Stat


def render_summary(summary: Summary) -> Content:
    """Render the answer that opens a page."""
    stats = build_evaluation_stats(summary.evaluation) if summary.evaluation else []
    return Content(summary.text, summary.tone, stats, note=summary.note)


def build_evaluation_stats(evaluation: Evaluation) -> list[Stat]:
    """Build at most eight figures: the fit, its p and the baseline."""
    metrics = evaluation.metrics
    if evaluation.classification:
        stats = [
            Stat("n", f"{metrics.n:,}", COLUMNS["n"]),
            *build_classification_stats(evaluation),
            Stat("Q²", format_number(metrics.q2), COLUMNS["q2"]),
        ]
    else:
        stats = build_metrics_stats(metrics)
    label, meaning = ("Corrected p", "p_adjusted") if evaluation.n_tests > 1 else ("p", "p")
    return [
        *stats,
        Stat(label, format_p_value(evaluation.p_adjusted), COLUMNS[meaning]),
        Stat("Baseline Q²", format_number(evaluation.baseline.q2), COLUMNS["shared_baseline_q2"]),
    ]


def build_metrics_stats(metrics: RegressionMetrics) -> list[Stat]:
    """Build the figures of a fit, without any test."""
    return [
        Stat("n", f"{metrics.n:,}", COLUMNS["n"]),
        Stat("r", format_number(metrics.r), COLUMNS["r"]),
        _build_interval_stat("r", metrics.r_low, metrics.r_high),
        Stat("r²", format_number(metrics.r2), COLUMNS["r2"]),
        Stat("Q²", format_number(metrics.q2), COLUMNS["q2"]),
        Stat("RMSE", format_number(metrics.rmse), COLUMNS["rmse"]),
    ]


def build_classification_stats(evaluation: Evaluation) -> list[Stat]:
    model, baseline = evaluation.classification, evaluation.baseline_classification
    assert model is not None and baseline is not None
    accuracy = format_number(model.balanced_accuracy)
    return [
        Stat("AUC", format_number(model.auc), COLUMNS["auc"]),
        _build_interval_stat("the AUC", model.auc_low, model.auc_high),
        Stat("Balanced accuracy", accuracy, COLUMNS["balanced_accuracy"]),
        Stat("Baseline AUC", format_number(baseline.auc), "Without knowing where anyone looked."),
    ]


def _build_interval_stat(name: str, low: float | None, high: float | None) -> Stat:
    interval = "–" if low is None else f"{format_number(low)} to {format_number(high)}"
    return Stat("95% interval", interval, f"Bootstrap interval of {name}. It is not a test.")
