"""What the figures of differences share: level colors, the marks of a verdict and hover text."""

from collections.abc import Sequence

import pandas as pd

from gazedash.arrays import Bools
from gazedash.figures import theme
from gazedash.figures.labels import truncate_label
from gazedash.formatting import format_number, format_p_value
from gazedash.results.groups.comparison import DifferenceVerdict

# The second level is red and the first blue, as in the diverging scale of their difference.
LEVEL_COLORS = (
    *(theme.BLUE, theme.VERMILION, theme.GREEN, theme.PURPLE, theme.ORANGE, theme.SKY),
    *("#6b5ca5", "#8c6d31", "#882255", "#117733", "#999933", theme.INK),
)
MAX_LABEL_LENGTH = 22


def get_level_colors(labels: Sequence[str]) -> dict[str, str]:
    return dict(zip(labels, LEVEL_COLORS, strict=False))


def find_differences(table: pd.DataFrame) -> Bools:
    return (table["verdict"] == DifferenceVerdict.DIFFERS).to_numpy()


def format_axis_label(label: str) -> str:
    return truncate_label(label, MAX_LABEL_LENGTH)


def describe_contrast(table: pd.DataFrame) -> str:
    return " − ".join(format_axis_label(table[name].iloc[0]) for name in ("level", "reference"))


def describe_estimates(table: pd.DataFrame) -> list[str]:
    """Return each row's difference, effect size and p as hover text."""
    return [
        f"difference {row.difference:.3g} ({row.low:.3g} to {row.high:.3g})<br>"
        f"g {format_number(row.effect_size)} ({format_number(row.effect_size_low)} to "
        f"{format_number(row.effect_size_high)})<br>"
        f"corrected p {format_p_value(row.p_adjusted)}: {row.verdict}"
        for row in table.itertuples()
    ]
