"""Declarative page controls.

A control named after a field of `Settings` sets that field; any other affects only the drawing.
Controls with one name share their value between pages. Values come from URLs, so each control
validates its own and falls back to its default.

Every control has `resets_on`: the names of the controls whose change returns it to its default.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gazedash.study import Study

Options = Mapping[str, str]  # label by value


@dataclass(frozen=True)
class Slider:
    """A number on a bounded scale."""

    name: str
    label: str
    low: float
    high: float
    step: float = 1
    default: float | None = None  # only where Settings has none
    paper: float | None = None  # the published value, marked on the track
    live: bool = True  # update during a drag; False where each value starts a background job
    help: str = ""
    resets_on: tuple[str, ...] = ()

    def validate_value(self, _study: Study, value: Any) -> float:
        """Return `value` as a number within the bounds, or the default."""
        number = _parse_number(value)
        if self.low <= number <= self.high:
            return number
        return self.low if self.default is None else self.default


@dataclass(frozen=True)
class NumberField:
    """A typed number that may be empty, which gives None."""

    name: str
    label: str
    low: float = 0
    high: float = math.inf
    empty: str = ""  # placeholder: what an empty field means
    help: str = ""
    resets_on: tuple[str, ...] = ()

    def validate_value(self, _study: Study, value: Any) -> float | None:
        """Return `value` as a number within the bounds, or None."""
        number = _parse_number(value)
        return number if self.low <= number <= self.high else None


@dataclass(frozen=True)
class Picker:
    """One option of a list. Long lists are searched on the server, so any length is allowed."""

    name: str
    label: str
    options: Options | Callable[[Study], Options]
    default: Callable[[Study], str] | None = None  # else the first option
    empty: str | None = None  # placeholder; None if a selection is required
    help: str = ""
    precompute_options: Callable[[Study], Sequence[str]] | None = None  # else all
    resets_on: tuple[str, ...] = ()

    def get_options(self, study: Study) -> Options:
        """Return the label of each option, by value."""
        return self.options(study) if callable(self.options) else self.options

    def get_precompute_options(self, study: Study) -> list[str]:
        """Return the options that `precompute` and the report evaluate."""
        return list(
            self.precompute_options(study) if self.precompute_options else self.get_options(study)
        )

    def validate_value(self, study: Study, value: Any) -> str:
        """Return `value` if it is an option, else the default, or "" for no selection."""
        options = self.get_options(study)
        if isinstance(value, str) and value in options:
            return value
        if self.empty is not None:
            return ""
        return self.default(study) if self.default else next(iter(options), "")


@dataclass(frozen=True)
class MultiPicker:
    """Any subset of a list."""

    name: str
    label: str
    options: Callable[[Study], Options]
    empty: str  # placeholder: what an empty selection means
    max_count: int = 10_000  # the dropdown accepts no more options than this
    help: str = ""
    resets_on: tuple[str, ...] = ()

    def get_options(self, study: Study) -> Options:
        """Return the label of each option, by value."""
        return self.options(study)

    def validate_value(self, study: Study, value: Any) -> tuple[str, ...]:
        """Return the distinct valid options in `value`, in order."""
        options = self.get_options(study)
        valid_values = (entry for entry in _list_strings(value) if entry in options)
        return tuple(dict.fromkeys(valid_values))[: self.max_count]


@dataclass(frozen=True)
class FilterPicker(MultiPicker):
    """Clauses of the form COLUMN=VALUE[,VALUE].

    Each option is one COLUMN=VALUE. The dropdown joins the selected options of a column into one
    clause, so they are alternatives, and different columns must all match.
    """

    def validate_value(self, study: Study, value: Any) -> tuple[str, ...]:
        """Return the clauses unchanged: applying them to the study validates them."""
        return tuple(_list_strings(value))


@dataclass(frozen=True)
class Switch:
    """A boolean."""

    name: str
    label: str
    help: str = ""
    resets_on: tuple[str, ...] = ()

    def validate_value(self, _study: Study, value: Any) -> bool:
        """Return whether `value` is True or "true"."""
        return value in (True, "true")


Control = Slider | NumberField | Picker | MultiPicker | Switch


def _parse_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _list_strings(value: Any) -> list[str]:
    entries = value if isinstance(value, list | tuple) else [value]
    return [entry for entry in entries if isinstance(entry, str)]
