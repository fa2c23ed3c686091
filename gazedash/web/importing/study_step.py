"""The Edit page's controls for removals, the screen, exclusions, measure groups and defaults."""

from collections.abc import Iterable, Mapping
from typing import Any

from dash import html
from dash.development.base_component import Component

from gazedash.formatting import make_natural_sort_key
from gazedash.readers.updates.plan import format_setting
from gazedash.settings import DEFAULTS, FIELD_TYPES, HELP, SCOPE_SETTINGS
from gazedash.study import Study
from gazedash.web.importing import controls
from gazedash.web.importing.session import Session
from gazedash.web.importing.widgets import (
    make_button,
    make_dropdown,
    make_field_grid,
    make_message,
    make_step,
    make_text_input,
)

SAVED_SETTINGS = [name for name in FIELD_TYPES if name not in SCOPE_SETTINGS]
MAIN_SETTINGS = ("exclude", "min_tracking", "cluster_column", "covariates")


def render_study_step(
    session: Session, study: Study, link_settings: Mapping[str, Any]
) -> Component:
    """`link_settings` are the settings in the page's URL that differ from the study's defaults."""
    update = session.update
    new_study = session.state.plan.study if session.state.plan else study
    settings = study.config.settings.with_changes(update.settings)
    participant_ids = sorted(study.participant_ids, key=make_natural_sort_key)
    new_participant_ids = sorted(new_study.participant_ids, key=make_natural_sort_key)
    columns, measures = new_study.participant_columns, list(new_study.measures.columns)
    lower_is_better = update.lower_is_better
    if lower_is_better is None:
        lower_is_better = new_study.config.lower_is_better
    data_controls = [
        make_text_input("Name of the study", ["update", "name"], update.name or study.name, ""),
        controls.make_screen_input(session.screen or study.gaze.screen),
        _make_multi_dropdown(
            "Participants to delete",
            ["update", "removed_participants"],
            participant_ids,
            update.removed_participants,
        ),
        _make_multi_dropdown(
            "Measures to delete",
            ["update", "removed_measures"],
            study.participant_columns,
            update.removed_measures,
        ),
    ]
    analysis_controls = [
        _make_multi_dropdown(
            "Participants to exclude",
            ["setting", "exclude"],
            new_participant_ids,
            [name for name in settings.exclude if name not in update.removed_participants],
        ),
        _make_setting_input("min_tracking", settings.min_tracking, "Lowest tracking ratio, 0 to 1"),
        make_dropdown(
            "Participants are clustered by",
            ["setting", "cluster_column"],
            {name: name for name in filter(None, [*columns, settings.cluster_column])},
            settings.cluster_column,
            placeholder="None",
        ),
        _make_multi_dropdown("Covariates", ["setting", "covariates"], columns, settings.covariates),
        _make_multi_dropdown(
            "Lower is better for", ["update", "lower_is_better"], measures, lower_is_better
        ),
    ]
    groups = {**new_study.config.groups, **update.measure_groups}
    group_controls = [
        _make_multi_dropdown(f"Group: {name}", ["measure-group", name], measures, members)
        for name, members in groups.items()
    ]
    group_controls.append(make_text_input("New group's name", ["new-group"], "", "Such as: traits"))
    other_names = [name for name in SAVED_SETTINGS if name not in MAIN_SETTINGS]
    other_controls = [_make_setting_input(n, getattr(settings, n), n) for n in other_names]
    return make_step(
        "Remove, correct and set defaults",
        make_field_grid(data_controls),
        html.H3("Defaults of every analysis"),
        _render_link_settings(session, link_settings),
        make_field_grid(analysis_controls),
        html.Details(
            [html.Summary("All other settings"), make_field_grid(other_controls)],
            open=not update.settings.keys().isdisjoint(other_names),
        ),
        *([html.H3("Groups of measures"), make_field_grid(group_controls)] if measures else []),
    )


def _render_link_settings(session: Session, settings: Mapping[str, Any]) -> Component | None:
    if not settings or settings.keys() <= session.update.settings.keys():
        return None
    text = "; ".join(f"{name} = {format_setting(value)}" for name, value in settings.items())
    button = make_button("Make them the defaults", "use-link-settings", class_name="link")
    return make_message([f"The other pages now use {text}. ", button])


def _make_multi_dropdown(
    label: str, action: list[str], names: Iterable[str], selected: Iterable[str]
) -> Component:
    options = {name: name for name in (*names, *selected)}
    return make_dropdown(label, action, options, list(selected), multi=True, placeholder="None")


def _make_setting_input(name: str, value: Any, label: str) -> Component:
    """An empty field stands for the built-in default. Semicolons separate a list's entries."""
    default = getattr(DEFAULTS, name)
    text = "; ".join(value) if isinstance(value, tuple) else format_setting(value)
    field = make_text_input(
        label, ["setting", name], "" if value == default else text, format_setting(default)
    )
    return html.Div(field, title=HELP[name])
