"""A run as one viewer sees it: with the page's own controls, and a source of stimulus images."""

import base64
import copy
import io
from collections.abc import Callable, Mapping
from typing import Any, Self, overload

import pandas as pd
from PIL import Image, ImageOps

from gazedash.formatting import join_sentences
from gazedash.results import Run, Store
from gazedash.results.registry import TABLES
from gazedash.settings import DEFAULTS, FIELD_TYPES, SCOPE_SETTINGS
from gazedash.study import Study, describe_selection
from gazedash.views.controls import Control, MultiPicker, NumberField, Picker, Slider, Switch
from gazedash.views.parts import Page, Panel

StimulusSource = Callable[[Study, str], str | None]


def encode_stimulus(study: Study, item: str) -> str:
    """Return the item's image as a data URL, upright and without its metadata."""
    buffer = io.BytesIO()
    with Image.open(study.stimuli[item]) as image:
        image_format = "png" if image.format == "PNG" else "jpeg"
        upright = ImageOps.exif_transpose(image)
        if image_format == "jpeg":
            upright = upright.convert("RGB")
        upright.save(buffer, image_format, quality=90, compress_level=3)
    return f"data:image/{image_format};base64,{base64.b64encode(buffer.getvalue()).decode()}"


class View(Run):
    def __init__(
        self,
        study: Study,
        state: Mapping[str, Any] | None = None,
        store: Store | None = None,
        wait: bool = True,
        stimulus_source: StimulusSource = encode_stimulus,
    ) -> None:
        """`state` holds settings and the pages' own controls by name, as a URL does."""
        self.state = dict(state or {})
        changes = {name: value for name, value in self.state.items() if name in FIELD_TYPES}
        super().__init__(study, study.config.settings.with_changes(changes), store, wait)
        self._stimulus_source = stimulus_source

    @overload
    def get_value(self, control: Slider) -> float: ...
    @overload
    def get_value(self, control: NumberField) -> float | None: ...
    @overload
    def get_value(self, control: Picker) -> str: ...
    @overload
    def get_value(self, control: MultiPicker) -> tuple[str, ...]: ...
    @overload
    def get_value(self, control: Switch) -> bool: ...
    @overload
    def get_value(self, control: Control) -> Any: ...

    def get_value(self, control: Control) -> Any:
        """Return the control's validated value, with its default where the setting is None."""
        if control.name in FIELD_TYPES:
            value = getattr(self.settings, control.name)
            if value is not None and isinstance(control, Slider):
                return value  # Settings has bounded it, and it may lie past the slider's ends
        else:
            self.accessed_settings.add(control.name)
            value = self.state.get(control.name)
        return control.validate_value(self.full_study, value)

    def get_highlight(self, control: Picker) -> str:
        """Return the value of a control that marks a point, and does not narrow the table."""
        self.accessed_settings.add(control.name)
        return control.validate_value(self.full_study, getattr(self.all_settings, control.name))

    def with_controls(self, *controls: Control) -> Self:
        """Return this view with each control's setting at the value that the control shows.

        Pass it to the results layer, where a scope setting of None would mean every row.
        """
        return self.with_settings(**{one.name: self.get_value(one) for one in controls})

    def describe_selection(self) -> str:
        """Describe what is selected and what that leaves; "" if everything is analysed."""
        return join_sentences(
            describe_selection(self.full_study, self.study, self.settings),
            "Calibration offsets are corrected." if self.settings.correct_offsets else "",
        )

    def build_table(self, page: Page, panel: Panel) -> pd.DataFrame:
        """Build the exported table behind `panel`, as its command and its Python do."""
        view = self.copy_with_empty_dependencies()
        panel.render(view)
        return TABLES[panel.export or ""].build(view.resolve_for_table(page))

    def get_stimulus_source(self, item: str) -> str | None:
        """Return the Plotly image `source` of the item's stimulus, if it may be shown."""
        return (
            self._stimulus_source(self.full_study, item)
            if item in self.full_study.stimuli
            else None
        )

    def copy_with_empty_dependencies(self) -> Self:
        """Return the same view, with no setting recorded as accessed."""
        view = copy.copy(self)
        view.accessed_settings, view.scope_settings = set(), set()
        return view

    def with_state(self, changes: Mapping[str, Any]) -> "View":
        return View(
            self.full_study, {**self.state, **changes}, self.store, self.wait, self._stimulus_source
        )

    def get_accessed_values(self, page: Page) -> dict[str, Any]:
        """Return each accessed setting or control, with the value that the page shows for it."""
        controls, values = page.controls_by_name, {}
        reader = self.copy_with_empty_dependencies()  # so that this records no access
        for name in sorted(self.accessed_settings):
            if name in controls:
                values[name] = reader.get_value(controls[name])
            elif name in FIELD_TYPES:
                values[name] = getattr(self.all_settings, name)
        return values

    def resolve_for_table(self, page: Page) -> Self:
        """Return the run for the rendered panel's table: scope that it did not read is reset."""
        scope = {
            name: value
            for name, value in self.get_accessed_values(page).items()
            if name in self.scope_settings
        }
        defaults = {name: getattr(DEFAULTS, name) for name in SCOPE_SETTINGS}
        return self.with_settings(
            **defaults | {name: value for name, value in scope.items() if value != ""}
        )
