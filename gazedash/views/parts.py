"""The declarative parts of a page, shared by the dashboard and the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from gazedash.figures.theme import Figure
from gazedash.results.analysis import Table, Tone

if TYPE_CHECKING:
    from gazedash.views.controls import Control
    from gazedash.views.view import View


@dataclass(frozen=True)
class Stat:
    label: str
    value: str
    meaning: str  # one line, shown on hover and focus


@dataclass(frozen=True, eq=False)
class Content:
    """A panel's rendered content, top to bottom. All text is plain, never markup."""

    text: str = ""
    tone: Tone = "plain"
    stats: Sequence[Stat] = ()
    figure: Figure | None = None  # with "frames" it gets a play button and a time slider
    table: pd.DataFrame | None = None  # full precision; formatted when shown, missing as a dash
    note: str = ""


@dataclass(frozen=True)
class Click:
    """A click sets these controls, from a point's `customdata` or a row's like-named cells."""

    sets: tuple[str, ...]
    page: str | None = None  # another page to open
    panel: str | None = None  # a panel to scroll to


@dataclass(frozen=True)
class Panel:
    """One card. `render` may raise Unavailable, whose message the card then shows."""

    name: str  # unique on its page; names the figure in Python and in downloads
    title: str  # empty for the answer that opens the page
    render: Callable[["View"], Content]
    caption: str = ""  # how to read it
    width: int = 12  # twelfths of the page
    export: str | None = None  # the page's table that holds its numbers
    click: Click | None = None
    on_request: bool = False  # its background job starts only when the user presses Run
    in_report: bool = True
    # Names of sliders. The server renders the panel at their other values and sends those once, so
    # that a clientside callback follows the slider. Only for renders of a few milliseconds.
    preload: tuple[str, ...] = ()


@dataclass(frozen=True)
class Page:
    slug: str
    title: str
    question: str
    controls: Mapping[str, Sequence["Control"]]  # by heading
    panels: Sequence[Panel]
    tables: Mapping[str, Table] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)  # one-line meanings of table columns

    @property
    def controls_by_name(self) -> dict[str, "Control"]:
        return {control.name: control for group in self.controls.values() for control in group}
