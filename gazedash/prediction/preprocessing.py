"""The steps from a study to an estimator's samples, fixed at fitting time.

Each step reads one participant's data alone. These fields are part of the model file's format.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from gazedash.arrays import Floats
from gazedash.errors import InputError
from gazedash.estimators import ParticipantGaze, load_samples
from gazedash.formatting import format_list
from gazedash.prediction.offsets import OffsetReference, build_offset_reference
from gazedash.results import Run
from gazedash.results.offsets import get_offsets
from gazedash.study import Study
from gazedash.study.where import get_filter_labels, list_filter_columns, parse_conditions

FIXATION_SETTINGS = ("min_duration_ms", "max_duration_ms", "window_start_ms", "window_end_ms")


class Preprocessing(msgspec.Struct, frozen=True):
    trial_conditions: dict[str, tuple[str, ...]]  # the values that are kept, by column
    fixation_bounds: dict[str, float]  # those of FIXATION_SETTINGS that are set
    min_tracking: float
    covariates: dict[str, tuple[str, ...]]  # a text column's levels; empty for a number
    offset_reference: OffsetReference | None

    def select_data(self, study: Study) -> Study:
        """Keep the trials and fixations that the training selection would keep."""
        conditions = {}
        for column, values in self.trial_conditions.items():
            is_present = column in list_filter_columns(study)
            names = get_filter_labels(study, column).names if is_present else ()
            conditions[column] = [value for value in values if value in names]
            if not conditions[column]:
                raise InputError(
                    f"The model was fitted on trials whose {column} is {format_list(values)}, and "
                    f"this study has none. Check the column {column} of its trials."
                )
        return study.select(conditions, **self.fixation_bounds)

    def build_samples(self, study: Study, use_durations: bool = True) -> list[ParticipantGaze]:
        """Return the participants who have fixations, with their covariates."""
        gaze = study.gaze
        if not use_durations:
            gaze = replace(gaze, duration_ms=np.ones(len(gaze.x)), has_durations=False)
        samples = list(load_samples(replace(study, gaze=gaze))[0])
        for name, levels in self.covariates.items():
            for column, values in _encode_covariate(study, name, levels).items():
                for sample, value in zip(samples, values[gaze.has_gaze].tolist(), strict=True):
                    sample.covariates[column] = value
        return samples


def build_preprocessing(run: Run, covariates: Sequence[str], items: Sequence[str]) -> Preprocessing:
    """Conditions on participants are not kept: they define the sample, and may name ids."""
    settings, study = run.settings, run.study
    conditions: dict[str, tuple[str, ...]] = {}
    for column, values in parse_conditions(run.full_study, settings.where):
        if get_filter_labels(run.full_study, column).codes.ndim == 2:
            conditions[column] = tuple(v for v in conditions.get(column, values) if v in values)
    bounds = {name: getattr(settings, name) for name in FIXATION_SETTINGS}
    text_columns = study.participant_labels
    return Preprocessing(
        conditions,
        {name: value for name, value in bounds.items() if value is not None},
        settings.min_tracking,
        {
            name: tuple(text_columns[name].cat.categories) if name in text_columns else ()
            for name in covariates
        },
        build_offset_reference(study, get_offsets(run), items)
        if settings.correct_offsets
        else None,
    )


def _encode_covariate(study: Study, name: str, levels: Sequence[str]) -> Mapping[str, Floats]:
    """Code text by the training `levels`, since a study's own codes depend on who is in it."""
    table = study.participant_labels if levels else study.measures
    if name not in table:
        raise InputError(
            f"The model needs the covariate {name!r} as a {'text' if levels else 'numeric'} "
            "column of participants.csv."
        )
    if not levels:
        return {name: table[name].to_numpy(float)}
    labels = table[name].astype(object)
    if unknown_levels := sorted(set(labels[study.gaze.has_gaze].dropna()) - set(levels)):
        raise InputError(
            f"The covariate {name!r} must be one of {format_list(levels)}, as in the training "
            f"data; got {format_list(unknown_levels)}."
        )
    return {
        f"{name}={level}": np.where(labels.isna(), np.nan, labels == level) for level in levels[1:]
    }
