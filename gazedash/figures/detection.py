"""The preview of fixation detection: position and velocity over time."""

import numpy as np

from gazedash.figures import theme
from gazedash.readers.samples.detector import Trace
from gazedash.readers.samples.ivt import Detection


def make_detection_figure(trace: Trace, detection: Detection, height: int) -> theme.Figure:
    seconds = trace.time_ms / 1000
    lines = [
        {"name": name, "x": seconds, "y": values.round(1), "line": {"color": color, "width": 1.5}}
        for name, values, color in zip(
            "xy", trace.position, (theme.BLUE, theme.ORANGE), strict=True
        )
    ]
    lines += [
        {
            "name": "speed",
            "x": detection.time_ms / 1000,
            "y": np.maximum(detection.velocity, 1).round(1),  # the axis is logarithmic
            "yaxis": "y2",
            "line": {"color": theme.INK, "width": 1},
        },
        {
            "name": "threshold",
            "x": seconds[[0, -1]],
            "y": [detection.threshold] * 2,
            "yaxis": "y2",
            "line": {"color": theme.VERMILION, "width": 1.5, "dash": "dash"},
        },
    ]
    shading = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": theme.GREEN,
        "opacity": 0.14,
        "line": {"width": 0},
        "layer": "below",
    }
    return theme.make_figure(
        [{"type": "scatter", "mode": "lines", **line} for line in lines],
        height,
        xaxis=theme.make_axis("Time (s)", anchor="y2", showgrid=False),
        yaxis=theme.make_axis("Position (px)", domain=[0.5, 1]),
        yaxis2=theme.make_axis("Speed (°/s)", domain=[0, 0.44], type="log", range=[0, 3], dtick=1),
        shapes=[
            {**shading, "x0": start / 1000, "x1": (start + duration) / 1000}
            for start, duration in detection.fixations[:, :2].tolist()
        ],
        showlegend=True,
    )
