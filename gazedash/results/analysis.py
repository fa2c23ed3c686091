"""What every analysis states once, for the pages, `export`, the report and Python to present."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import pandas as pd

from gazedash.results.run import Run

if TYPE_CHECKING:
    from gazedash.results.fit import Evaluation

Tone = Literal["good", "caution", "none", "plain"]


@dataclass(frozen=True)
class Table:
    """An exported table. `build` may raise Unavailable, and `export` then skips the table."""

    build: Callable[[Run], pd.DataFrame]
    about: str
    on_request: bool = False  # exported only when named


@dataclass(frozen=True, eq=False)
class Summary:
    """The answer to an analysis's question."""

    text: str
    tone: Tone = "plain"
    evaluation: "Evaluation | None" = None  # of the model that the text is about
    note: str = ""
    weights: pd.DataFrame | None = None  # of that model, where it has any


@dataclass(frozen=True)
class Analysis:
    """One analysis. Every callable may raise Unavailable.

    Attributes
    ----------
    name
        The slug of its page.
    requirements
        By the label that `gazedash check` prints, a function that raises Unavailable if the study
        lacks that part's inputs. It computes no result, and the part calls it too. The first
        entry is the analysis as a whole.
    summarize
        The answer that opens the page, and `Result.verdict`.
    describe_methods
        The paragraph of the methods text, about the parts whose requirements are met.
    tables
        The exported tables, by name.
    settings
        The settings that it accepts, besides those of selection and design.
    columns
        One-line meanings of its tables' columns.
    references
        Citations of the methods paragraph.
    """

    name: str
    requirements: Mapping[str, Callable[[Run], object]]
    summarize: Callable[[Run], Summary]
    describe_methods: Callable[[Run], str]
    tables: Mapping[str, Table]
    settings: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    references: tuple[str, ...] = ()
