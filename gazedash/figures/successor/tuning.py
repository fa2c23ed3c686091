"""The α × γ surface, with each fold's selection on it."""

import numpy as np

from gazedash.analysis.successor.model import SuccessorModel
from gazedash.arrays import Floats
from gazedash.figures import theme
from gazedash.figures.theme import Figure, Trace, make_axis, make_figure

POINT_HOVER = "α %{x:.3~f}, γ %{y:.3~f}"


def plot_surface(surface: Floats, model: SuccessorModel) -> Figure:
    """`surface` has a row of α, γ and R² per grid point. A click gives `[alpha, gamma]`."""
    alphas, gammas = np.unique(surface[:, 0]), np.unique(surface[:, 1])
    heatmap: Trace = {
        "type": "heatmap",
        "name": "Surface",
        "x": alphas,
        "y": gammas,
        "z": surface[:, 2].reshape(len(alphas), len(gammas)).T,
        "colorscale": theme.SEQUENTIAL,
        "colorbar": theme.make_color_bar(title={"text": "R² on everyone", "side": "right"}, xpad=4),
        "hoverinfo": "skip",
    }
    # A heatmap's click carries no customdata, so invisible markers take the clicks.
    click_targets = _make_markers(surface, "Grid", size=18, opacity=0) | {
        "text": [f"{r2:.3f}" for r2 in surface[:, 2]],
        "hovertemplate": POINT_HOVER + "<br>R² %{text}<extra></extra>",
        "showlegend": False,
    }
    overall = np.array([[model.alpha, model.gamma]])
    traces: list[Trace] = [
        heatmap,
        click_targets,
        _make_markers(model.fold_points, "Folds", color=theme.ORANGE, size=7, opacity=0.75),
        _make_markers(overall, "Everyone", color="white", size=13, symbol="star"),
    ]
    return make_figure(
        traces,
        theme.FIRST_SCREEN_HEIGHT,
        xaxis=make_axis("Learning rate α", range=[0, 1], showgrid=False, fixedrange=True),
        yaxis=make_axis("Discount γ", range=[-0.05, 1], showgrid=False, fixedrange=True),
        margin={"l": 54, "r": 70, "t": 42, "b": 52},
    )


def _make_markers(points: Floats, name: str, **marker: object) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": points[:, 0],
        "y": points[:, 1],
        "customdata": points[:, :2].round(3).tolist(),
        "cliponaxis": False,
        "marker": {"line": {"color": theme.INK, "width": 0.8}, **marker},
        "hovertemplate": f"{POINT_HOVER}<extra>{name}</extra>",
    }
