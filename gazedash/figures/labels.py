"""Labels of bounded length."""

from gazedash.figures.theme import escape_label


def truncate_label(name: str, max_length: int) -> str:
    """Escape `name` and elide its middle, since related names often differ at the end."""
    half_length = (max_length - 1) // 2
    if len(name) > max_length:
        name = f"{name[:half_length]}…{name[-half_length:]}"
    return escape_label(name)
