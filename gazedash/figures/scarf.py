"""Sequences as colored strips: the scarf plot, the similarity matrix, and one pair aligned."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from plotly.colors import qualitative

from gazedash.analysis.sequences import NO_POSITION, Sequences
from gazedash.analysis.similarity.traceback import GAP, PairAlignment
from gazedash.analysis.spaces import OUTSIDE
from gazedash.arrays import Bools, Floats, Ints
from gazedash.figures import theme
from gazedash.figures.canvas import make_legend_entry
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure
from gazedash.study import ROLES

HEIGHT = 500
# The same for the scarf plot and the matrix, so that their rows line up.
MARGIN = {"l": 30, "r": 28, "t": 60, "b": 56}
MAX_LABELED_ROWS = 24
LETTER_COLORS = qualitative.Safe
LEVEL_COLORS = (theme.INK, "#f0b9a0", *qualitative.Antique[:10])


def plot_scarves(
    sequences: Sequences,
    trials: Ints,
    participant_ids: Sequence[str],
    levels: Mapping[str, Bools],
    selected_id: str,
) -> Figure:
    """Draw a row for each trial, with its level at the left. A click gives `[participant]`.

    `levels` holds a mask over `trials` for each level, such as right and wrong.
    """
    codes, letter_colors = _assign_colors(sequences, trials)
    level_colors = dict(zip(levels, cycle(LEVEL_COLORS)))
    colors = [*letter_colors.values(), *level_colors.values(), "white"]
    edges = np.linspace(0, 1, codes.shape[1] + 1)
    if levels:
        blank = np.full(len(codes), len(colors) - 1)
        level = np.select([*levels.values()], len(letter_colors) + np.arange(len(levels)), blank)
        codes = np.column_stack([level, blank, codes])
        edges = np.append([-0.045, -0.012], edges)
    labels, rows = [escape_label(name) for name in participant_ids], np.arange(len(trials))
    # Transparent bars take the hover and the click, so that each id is sent once.
    click_targets = {
        **{"type": "bar", "orientation": "h", "name": "Participants", "showlegend": False},
        **{"base": edges[0], "x": np.full(len(rows), 1 - edges[0]), "y": rows, "width": 1},
        **{"hovertext": labels, "hoverinfo": "text"},
        "customdata": [[name] for name in participant_ids],
        "marker": {"color": "rgba(0,0,0,0)", "line": {"width": 0}},
    }
    legend = [*_make_legend(letter_colors), *_make_legend(level_colors)]
    shapes = []
    if selected_id in participant_ids:
        row = participant_ids.index(selected_id)
        bounds = {"xref": "paper", "x0": -0.01, "x1": 1.01, "y0": row - 0.5, "y1": row + 0.5}
        shapes = [{"type": "rect", **bounds, "line": {"color": theme.INK, "width": 1.2}}]
    return make_figure(
        [_make_strips(codes, colors) | {"x": edges}, click_targets, *legend],
        HEIGHT,
        xaxis=make_axis("Fixation time", tickformat=".0%", range=[edges[0], 1], showgrid=False),
        yaxis=_make_participant_axis(labels, is_reversed=True),
        shapes=shapes,
        margin=MARGIN,
        legend={"font": {"size": theme.SMALL_FONT_SIZE}},
    )


def plot_similarity_matrix(
    similarity: Floats, participant_ids: Sequence[str], measure_label: str
) -> Figure:
    """A click on the diagonal gives `[participant]`."""
    labels, rows = [escape_label(name) for name in participant_ids], np.arange(len(similarity))
    title = {"text": f"Similarity ({measure_label})", "side": "right"}
    # MultiMatch seldom falls under 0.6, so the scale starts at the lowest tenth in use.
    zmin = min(0.9, np.floor(10 * similarity.min()) / 10)
    heatmap = {
        **{"type": "heatmap", "z": similarity.round(3), "colorscale": theme.SEQUENTIAL},
        **{"zmin": zmin, "zmax": 1, "colorbar": theme.make_color_bar(title=title)},
        "hovertemplate": "%{y} and %{x}: %{z:.2f}<extra></extra>",
    }
    diagonal = {
        **{"type": "scatter", "mode": "markers", "x": rows, "y": rows, "showlegend": False},
        **{"hovertext": labels, "hoverinfo": "text"},
        "customdata": [[name] for name in participant_ids],
        "marker": {"size": 3, "color": theme.SEQUENTIAL[-1][1]},
    }
    return make_figure(
        [heatmap, diagonal],
        HEIGHT,
        xaxis=_make_participant_axis(labels, is_reversed=False),
        yaxis=_make_participant_axis(labels, is_reversed=True),
        margin=MARGIN,
    )


def plot_pair_alignment(
    sequences: Sequences, trials: Ints, participant_ids: Sequence[str], alignment: PairAlignment
) -> Figure:
    """Draw both sequences whole, with a line between each two bins that the alignment pairs."""
    codes, colors = _assign_colors(sequences, trials)
    strips = _make_strips(np.insert(codes, 1, len(colors), axis=0), [*colors.values(), "white"])
    is_paired = (alignment.first != GAP) & (alignment.second != GAP)
    first_bins, second_bins = alignment.first[is_paired], alignment.second[is_paired]
    is_match = codes[0, first_bins] == codes[1, second_bins]

    def make_links(name: str, mask: Bools, **line: object) -> Trace:
        pairs = zip(first_bins[mask].tolist(), second_bins[mask].tolist(), strict=True)
        return {
            **{"type": "scatter", "mode": "lines", "name": name, "hoverinfo": "skip", "line": line},
            "x": [x for first, second in pairs for x in (first + 1, second + 1, None)],
            "y": [1, 2.6, None] * int(mask.sum()),
        }

    skipped = [alignment.first[alignment.second == GAP], alignment.second[alignment.first == GAP]]
    gaps = {
        **{"type": "scatter", "mode": "markers", "name": "gap", "hoverinfo": "skip"},
        **{"x": np.concatenate(skipped) + 1, "y": np.repeat([1.16, 2.44], [*map(len, skipped)])},
        "marker": {"symbol": "x-thin", "size": 6, "line": {"color": theme.INK, "width": 1.5}},
    }
    n_bins = codes.shape[1]
    traces = [
        strips | {"x0": 1, "dx": 1, "y": [0, 1, 2.6, 3.6], "xgap": int(n_bins <= 100)},
        *_make_legend(colors),
        make_links("match", is_match, color=theme.MUTED, width=1.2),
        make_links("mismatch", ~is_match, color=theme.VERMILION, width=1.5, dash="dot"),
        gaps,
    ]
    ticks = {"tickvals": [0.5, 3.1], "ticktext": [escape_label(name) for name in participant_ids]}
    return make_figure(
        traces,
        230,
        xaxis=make_axis("Time bin", range=[0.5, n_bins + 0.5], showgrid=False),
        yaxis=make_axis(range=[3.7, -0.1], showgrid=False, showline=False, ticks="") | ticks,
    )


def _assign_colors(sequences: Sequences, trials: Ints) -> tuple[Ints, dict[str, str]]:
    """Return the trials' codes renumbered over the letters in use, and each one's color by name."""
    used_codes, codes = np.unique(sequences.codes[trials], return_inverse=True)
    colors = {}
    for rank, code in enumerate(used_codes):
        name = sequences.names[code]
        # A short alphabet keeps its colors from plot to plot.
        index = code if len(sequences.names) <= len(LETTER_COLORS) else rank
        if sequences.names == ROLES:
            color = theme.ROLE_COLORS[name]
        elif name in (OUTSIDE, NO_POSITION):
            color = theme.ROLE_COLORS["other"]
        else:
            color = LETTER_COLORS[index % len(LETTER_COLORS)]
        colors[name if name not in colors else f"{name} ({code + 1})"] = color
    return codes, colors


def _make_strips(codes: Ints, colors: Sequence[str]) -> Trace:
    steps = [
        [(index + edge) / len(colors), color]
        for index, color in enumerate(colors)
        for edge in (0, 1)
    ]
    scale = {"colorscale": steps, "zmin": -0.5, "zmax": len(colors) - 0.5, "showscale": False}
    return {"type": "heatmap", "z": codes, "hoverinfo": "skip", **scale}


def _make_legend(colors: Mapping[str, str]) -> list[Trace]:
    """Return no entries where there are so many that colors repeat."""
    if len(colors) > len(LETTER_COLORS) + 1:
        return []
    return [make_legend_entry(name, color) for name, color in colors.items()]


def _make_participant_axis(labels: list[str], is_reversed: bool) -> dict[str, object]:
    """Return a numeric axis whose tick texts, and so its hover labels, are the ids.

    On a category axis, Plotly would take the tick position 1 for the id "1".
    """
    is_labeled = len(labels) <= MAX_LABELED_ROWS
    return make_axis(
        "" if is_labeled else "Participants",
        **{"type": "linear", "range": [-0.5, len(labels) - 0.5][:: -1 if is_reversed else 1]},
        **{"showgrid": False, "showline": False, "ticks": "", "showticklabels": is_labeled},
        **{"tickvals": list(range(len(labels))), "ticktext": labels},
        tickfont={"size": theme.SMALL_FONT_SIZE},
        tickangle=0 if is_reversed else -90,
    )
