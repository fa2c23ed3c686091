"""Models side by side, their weights, and what the pooled model's fit depends on."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedash.figures import theme
from gazedash.figures.canvas import StimulusCanvas, make_canvas_figure
from gazedash.figures.groups.density import make_difference_heatmap
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure
from gazedash.formatting import format_number

ROW_HEIGHT = 30  # pixels
MAX_WEIGHTS = 14
MAX_ITEM_LABELS = 45
MIN_VISIBLE_Q2 = -0.5  # a lower bar is cut, or it would flatten the others
Q2_TITLE = "Q²: variance predicted when held out"


def plot_q2_bars(
    names: Sequence[str], q2: ArrayLike, colors: Sequence[str], height: int | None = None
) -> Figure:
    """Draw one bar per model. A bar that is cut is marked, and labeled with its whole value."""
    q2, labels = np.asarray(q2, float), _escape_labels(names)
    bars = _make_bars(labels, q2, "Q²") | {"marker": {"color": list(colors)}, "showlegend": False}
    traces = [bars, _mark_cut_bars(labels, q2)]
    return _make_row_figure(traces, len(labels), Q2_TITLE, height, _compute_q2_range(q2))


def plot_family_q2(names: Sequence[str], alone: ArrayLike, lost: ArrayLike) -> Figure:
    labels, q2 = _escape_labels(names), np.array([alone, lost], float)
    series = zip(q2, ("On its own", "Lost without it"), (theme.GAZE, theme.ORANGE), strict=True)
    traces = [
        _make_bars(labels, values, name) | {"marker": {"color": color}}
        for values, name, color in series
    ]
    traces.append(_mark_cut_bars(labels * 2, q2.ravel()))
    return _make_row_figure(traces, len(labels), Q2_TITLE, 420, _compute_q2_range(q2))


def plot_weights(names: Iterable[str], rows: pd.DataFrame, title: str) -> Figure:
    """Draw the largest mean weights, each with its range over folds."""
    order = np.argsort(-rows["weight"].abs().to_numpy(), kind="stable")[:MAX_WEIGHTS]
    labels, rows = np.array(list(names), object)[order].tolist(), rows.iloc[order]
    points = _make_intervals(labels, rows["weight"], rows["weight_min"], rows["weight_max"])
    return _make_row_figure([points], len(rows), title, 420)


def plot_family_shares(names: Sequence[str], rows: pd.DataFrame) -> Figure:
    points = _make_intervals(names, rows["weight"], rows["weight_min"], rows["weight_max"])
    return _make_row_figure([points], len(rows), "Share of the pooled model", None, [-0.03, 1.03])


def plot_gains(rows: pd.DataFrame) -> Figure:
    names = [f"{row.added} over {row.over}" for row in rows.itertuples()]
    points = _make_intervals(names, rows["gain"], rows["gain_low"], rows["gain_high"])
    return _make_row_figure([points], len(rows), "Q² gained", 110 + ROW_HEIGHT * len(rows))


def plot_split_boxes(rows: pd.DataFrame) -> Figure:
    """Draw each net's Q² over the random splits. Only the boxes' five numbers are sent."""
    by_model = rows.groupby("model", sort=False)["q2"]
    shares = {"lowerfence": 0.025, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 0.975}
    names = rows["model"].unique().tolist()
    boxes = {
        **{"type": "box", "orientation": "h", "y": _escape_labels(names), "name": ""},
        **{key: by_model.quantile(share).to_numpy() for key, share in shares.items()},
        **{"line": {"color": theme.GAZE, "width": 1.5}, "hoverinfo": "x", "showlegend": False},
    }
    return _make_row_figure([boxes], len(names), "Q² among the held-out tenth")


def plot_score_map(canvas: StimulusCanvas, rows: pd.DataFrame, contrast: str) -> Figure:
    """Draw one item of `pooled_maps` on its stimulus."""
    heatmap = make_difference_heatmap(rows, escape_label(contrast))
    return make_canvas_figure(
        [canvas], [heatmap], theme.FIRST_SCREEN_HEIGHT, [escape_label(rows["item"].iloc[0])]
    )


def plot_item_correlations(rows: pd.DataFrame, selected_item: str) -> Figure:
    items = rows["item"].tolist()
    colors = [theme.HIGHLIGHT if item == selected_item else theme.GAZE for item in items]
    bars = {
        **{"type": "bar", "x": _escape_labels(items), "y": rows["item_r"].to_numpy()},
        **{"marker": {"color": colors}, "customdata": [[item] for item in items]},
        "hovertemplate": "%{x}: r %{y:.2f}<extra></extra>",
    }
    has_labels = len(items) <= MAX_ITEM_LABELS
    return make_figure(
        [bars],
        theme.FIRST_SCREEN_HEIGHT,
        xaxis=make_axis("Item", type="category", showticklabels=has_labels, ticks=""),
        yaxis=make_axis("Held-out r from this item alone", zeroline=True),
        showlegend=False,
        margin={"t": 8},
    )


def plot_learning_curves(rows: pd.DataFrame) -> Figure:
    """Draw Q² by training participants and by items, on one y axis."""
    titles = {"participants": "Training participants", "items": "Items"}
    columns = ["q2", "q2_min", "q2_max", "q2_without_families"]
    values = rows[columns].to_numpy().clip(MIN_VISIBLE_Q2)
    y_range = theme.compute_axis_range(values, [0])
    traces, axes = [], {}
    for index, (over, title) in enumerate(titles.items()):
        curve, suffix = rows[rows["over"] == over], str(index + 1) if index else ""
        shared = {"type": "scatter", "mode": "lines+markers", "x": curve["size"].to_numpy()}
        shared |= {"xaxis": f"x{suffix}", "showlegend": not index}
        model = {"name": "Pooled model", "y": curve["q2"].to_numpy(), "line": {"color": theme.GAZE}}
        model["error_y"] = _make_error_bars(curve["q2"], curve["q2_min"], curve["q2_max"])
        baseline = {"name": "Baseline's predictors alone", "line": {"color": theme.BASELINE}}
        baseline["y"] = curve["q2_without_families"].to_numpy()
        cut = theme.make_clip_markers(curve["size"], curve["q2"], None, y_range, xaxis=f"x{suffix}")
        traces += [shared | model, shared | baseline, cut]
        domain = [0.53 * index, 0.47 + 0.53 * index]
        axes[f"xaxis{suffix}"] = make_axis(title, domain=domain, anchor="y", rangemode="tozero")
    return make_figure(traces, 340, yaxis=make_axis("Q²", range=y_range, zeroline=True), **axes)


def _escape_labels(names: Iterable[str]) -> list[str]:
    return [escape_label(name) for name in names]


def _compute_q2_range(q2: np.ndarray) -> list[float]:
    """Leave room for the labels at the bars' ends."""
    low, high = float(np.clip(q2.min(), MIN_VISIBLE_Q2, 0)), max(0.1, float(q2.max()))
    margin = 0.2 * (high - low)
    return [low - margin if low < 0 else 0, high + margin]


def _make_bars(labels: list[str], q2: np.ndarray, name: str) -> Trace:
    return {
        **{"type": "bar", "orientation": "h", "x": q2.clip(MIN_VISIBLE_Q2), "y": labels},
        **{"name": name, "text": [format_number(value) for value in q2], "cliponaxis": False},
        **{"textposition": "outside", "textfont": {"size": theme.SMALL_FONT_SIZE}},
        **{"constraintext": "none", "hovertemplate": "%{y}: %{text}<extra></extra>"},
    }


def _mark_cut_bars(labels: list[str], q2: np.ndarray) -> Trace:
    return theme.make_clip_markers(q2, labels, x_range=[MIN_VISIBLE_Q2, 2], name="Bar is cut")


def _make_error_bars(center: ArrayLike, low: ArrayLike, high: ArrayLike) -> Trace:
    center, low, high = (np.asarray(values, float) for values in (center, low, high))
    style = {"color": theme.GAZE, "thickness": 1.5, "width": 0}
    return {"array": high - center, "arrayminus": center - low, **style}


def _make_intervals(
    names: Iterable[str], center: ArrayLike, low: ArrayLike, high: ArrayLike
) -> Trace:
    return {
        **{"type": "scatter", "mode": "markers", "x": np.asarray(center)},
        **{"y": _escape_labels(names), "marker": {"color": theme.GAZE, "size": 8}},
        **{"error_x": _make_error_bars(center, low, high), "cliponaxis": False},
        **{"hovertemplate": "%{y}: %{x:.3g}<extra></extra>", "showlegend": False},
    }


def _make_row_figure(
    traces: list[Trace],
    n_rows: int,
    title: str,
    height: int | None = None,
    x_range: list[float] | None = None,
) -> Figure:
    """Make a figure with one labeled row per category, the first at the top."""
    has_legend = any(trace.get("showlegend", True) for trace in traces)
    x_axis = make_axis(title, zeroline=True, zerolinecolor=theme.FAINT, rangemode="tozero")
    y_axis = make_axis(dtick=1, ticks="", showline=False, showgrid=False, ticklabelstandoff=6)
    return make_figure(
        traces,
        height or (104 if has_legend else 70) + ROW_HEIGHT * n_rows,
        xaxis=x_axis | ({"range": x_range} if x_range else {}),
        yaxis=y_axis | {"type": "category", "range": [n_rows - 0.5, -0.5]},
        showlegend=has_legend,
        bargap=0.3,
        margin={} if has_legend else {"t": 8},
    )
