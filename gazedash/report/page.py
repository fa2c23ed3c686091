"""One HTML file that opens offline: the dashboard's own panels, rendered for a few controls."""

import base64
import gzip
import html
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import product
from string import Template
from typing import Any

import msgspec

from gazedash.errors import Unavailable
from gazedash.export import to_csv
from gazedash.formatting import join_sentences
from gazedash.paths import get_bundled_path
from gazedash.report.pseudonyms import pseudonymize
from gazedash.report.reproduce import build_reproduction_snippets
from gazedash.results import Pending, Run
from gazedash.results.methods import write_methods
from gazedash.results.registry import TABLES
from gazedash.settings import Settings
from gazedash.study import Study
from gazedash.views import PAGES
from gazedash.views.controls import Control, Picker, Slider
from gazedash.views.parts import Content, Page, Panel
from gazedash.views.present import describe_page, render_panel, serialize_panel, to_json
from gazedash.views.view import View, encode_stimulus

# The controls that work in the report, with the maximum number of values that each offers.
CONTROLS = {
    "strategies": {"item": 150},
    "scores": {"k": 50},
    "traits": {"measure": 60},
    "successor": {"measure": 12, "space": 7, "gamma": 11},
    "groups": {"compare_by": 6},
}
GAMMAS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
CLICK_HINT = re.compile(r"\s*Click\b[^.]*\.")
SCRIPTS = ("elements.js", "plot.js", "panels.js", "report.js")


@dataclass(frozen=True)
class _SnippetOptions:
    """How commands refer to the user's own study, which has its real ids and its study.toml."""

    defaults: Settings
    exclude: tuple[str, ...]


def build_report(run: Run, real_names: bool = False, stimuli: bool = False) -> str:
    """Build the report at the run's settings, with no participant selected."""
    study, settings = run.full_study, run.all_settings.with_changes({"participant": None})
    defaults, exclude = study.config.settings, settings.exclude
    if not real_names:
        study, settings = pseudonymize(study, settings)
        if exclude != defaults.exclude:
            exclude = tuple(f"EXCLUDED_ID_{number + 1}" for number in range(len(exclude)))
    images: dict[str, str] = {}

    def get_image_key(study: Study, item: str) -> str | None:
        """Return a key that the page replaces with the image, so that each is stored once."""
        if not stimuli:
            return None
        key = f"stimulus:{study.items.index(item)}"
        if key not in images:
            images[key] = encode_stimulus(study, item)
        return key

    base = View(study, msgspec.to_builtins(settings), run.store, stimulus_source=get_image_key)
    options = _SnippetOptions(defaults, exclude)
    pages = [_serialize_page(page, base, options) for page in PAGES.values()]
    data = to_json({"pages": pages, "stimulusImages": images})
    is_simulated = study.config.simulated
    notices = join_sentences(
        "Simulated data. No person took part, and every effect was planted."
        if is_simulated
        else "",
        base.describe_selection(),
        "" if real_names else "Participants have pseudonyms.",
        "The stimuli are left out." if study.stimuli and not stimuli else "",
    )
    assets = get_bundled_path("assets")
    scripts = [files("plotly") / "package_data" / "plotly.min.js", *(assets / s for s in SCRIPTS)]
    return Template((assets / "report.html").read_text("utf-8")).substitute(
        name=html.escape(study.name),
        notices=html.escape(notices),
        notice_class="simulated" if is_simulated else "notices",
        methods=html.escape(write_methods(base)),
        icon=base64.b64encode((assets / "icon.svg").read_bytes()).decode(),
        style="".join((assets / name).read_text("utf-8") for name in ("style.css", "report.css")),
        # Base64 can hold no markup, whatever the study's ids are.
        data=base64.b64encode(gzip.compress(data, 4, mtime=0)).decode(),
        scripts="".join(f"<script>{script.read_text('utf-8')}</script>" for script in scripts),
    )


def _serialize_page(page: Page, view: View, options: _SnippetOptions) -> dict[str, Any]:
    controls = {
        name: _serialize_control(page.controls_by_name[name], max_count, view)
        for name, max_count in CONTROLS.get(page.slug, {}).items()
    }
    start = {name: control["value"] for name, control in controls.items()}
    view = view.with_state(start)
    variants = {
        panel: rendered
        for panel in page.panels
        if panel.in_report and (rendered := _render_variants(page, panel, view, controls, options))
    }
    # Nothing in the report is clickable.
    panels = [replace(panel, caption=CLICK_HINT.sub("", panel.caption)) for panel in variants]
    return {
        **describe_page(page, view, panels),
        "title": page.title,
        "controls": [control for control in controls.values() if len(control["values"]) > 1],
        "start": start,
        "variants": {panel.name: rendered for panel, rendered in variants.items()},
    }


def _serialize_control(control: Control, max_count: int, view: View) -> dict[str, Any]:
    value = view.copy_with_empty_dependencies().get_value(control)
    values: Iterable[Any]
    if isinstance(control, Picker):
        labels = control.get_options(view.full_study)
        values = dict.fromkeys(
            [*control.get_precompute_options(view.full_study)[:max_count], value]
        )
    else:
        labels = {}
        values = sorted({*(GAMMAS if control.name == "gamma" else range(1, max_count + 1)), value})
    return {
        "name": control.name,
        "label": control.label,
        "slider": isinstance(control, Slider),
        "value": value,
        "values": list(values),
        "labels": [labels.get(entry, str(entry)) for entry in values],
    }


def _render_variants(
    page: Page,
    panel: Panel,
    view: View,
    controls: dict[str, dict[str, Any]],
    options: _SnippetOptions,
) -> list[dict[str, Any]]:
    """Render the panel at every combination of the controls that it is found to read."""
    names: list[str] = []
    while True:
        try:
            variants = [
                _render_variant(page, panel, view, dict(zip(names, values, strict=True)), options)
                for values in product(*(controls[name]["values"] for name in names))
            ]
        except Pending:
            return []  # an on-request panel that has not been run
        accessed = {name for variant in variants for name in variant["reads"] if name in controls}
        if accessed <= set(names):
            return variants
        names = [name for name in controls if name in accessed or name in names]


def _render_variant(
    page: Page, panel: Panel, view: View, state: dict[str, Any], options: _SnippetOptions
) -> dict[str, Any]:
    view = view.with_state(state)
    view.wait = not panel.on_request
    content = render_panel(panel, view)
    variant = {**serialize_panel(page, panel, view, content), "when": state}
    if isinstance(content, Content):
        variant["snippets"] = build_reproduction_snippets(
            page, panel, view, content, "STUDY", options.defaults, options.exclude
        )
        table = TABLES.get(panel.export or "")
        if table and content.table is not None and (panel.on_request or not table.on_request):
            with suppress(Unavailable):
                variant["csv"] = to_csv(table.build(view.resolve_for_table(page)), view.full_study)
    return variant
