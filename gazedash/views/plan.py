"""What is computed ahead: the views that a plan file lists."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Literal

import msgspec

from gazedash.errors import InputError
from gazedash.paths import get_bundled_path
from gazedash.results import Store
from gazedash.study import Study
from gazedash.views import PAGES
from gazedash.views.controls import Picker
from gazedash.views.parts import Page
from gazedash.views.present import render_panel
from gazedash.views.view import View


class PlannedView(msgspec.Struct, forbid_unknown_fields=True):
    page: str
    # Values to iterate over, by control or setting. "usual" stands for a picker's usual options.
    each: dict[str, list[Any] | Literal["usual"]] = {}


class Plan(msgspec.Struct, forbid_unknown_fields=True):
    view: list[PlannedView]


def list_planned_renders(
    study: Study, store: Store, plan_file: Path | None = None, wait: bool = True
) -> list[Callable[[], object]]:
    """List one render per panel. A render caches all it needs, so the plan matches the pages."""
    plan_file = plan_file or get_bundled_path("precompute") / "plans" / "papers.toml"
    try:
        plan = msgspec.toml.decode(plan_file.read_bytes(), type=Plan)
    except msgspec.DecodeError as error:
        raise InputError(f"{plan_file} is not a plan: {error}.") from None
    if unknown := {view.page for view in plan.view} - PAGES.keys():
        raise InputError(f"{plan_file}: no page {unknown.pop()!r}. Use one of {', '.join(PAGES)}.")
    return [
        partial(render_panel, panel, View(study, state, store, wait, lambda *_: None))
        for view in plan.view
        for state in _iter_states(PAGES[view.page], view, study)
        for panel in PAGES[view.page].panels
        if not panel.on_request
    ]


def _iter_states(page: Page, view: PlannedView, study: Study) -> Iterator[dict[str, Any]]:
    def list_values(name: str, requested: list[Any] | str) -> list[Any]:
        if isinstance(requested, list):
            return requested
        control = page.controls_by_name.get(name)
        if not isinstance(control, Picker):
            raise InputError(
                f"The plan must list values for {name}: it is not a picker of {page.slug}."
            )
        return control.get_precompute_options(study)

    for values in product(*(list_values(*entry) for entry in view.each.items())):
        yield dict(zip(view.each, values, strict=True))
