"""Numbers and lists formatted for messages, tables and verdicts."""

import math
import re
from collections.abc import Iterable, Sequence

MAX_NAME_LENGTH = 60


def format_list(names: Iterable[object], max_count: int = 12) -> str:
    """Join the first `max_count` names with commas, and count the rest."""
    names = list(names)
    remainder = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(str(name)[:MAX_NAME_LENGTH] for name in names[:max_count]) + remainder


def format_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_number(value: float | None, decimals: int = 2) -> str:
    """Format with a typographic minus sign. None and NaN become a dash."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:z,.{decimals}f}".replace("-", "−")


def format_p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.0005 else format_number(p, 3)


def format_p_clause(p: float | None) -> str:
    """Format as "p = 0.012" or "p < 0.001"."""
    text = format_p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def join_words(parts: Sequence[str]) -> str:
    """Join as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def join_sentences(*sentences: str) -> str:
    """Join the non-empty sentences with spaces."""
    return " ".join(filter(None, sentences))


def make_natural_sort_key(name: str) -> tuple[list[str], str]:
    """Return a key that orders runs of digits by value: 1, 2, 10."""
    return [part.zfill(32) if part.isdecimal() else part for part in re.split(r"(\d+)", name)], name
