"""A fitted model: what it states about itself, its predictions, and its file."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gazedash.arrays import Floats
from gazedash.atomic import replace_atomically
from gazedash.errors import InputError
from gazedash.estimators import ParticipantGaze
from gazedash.export import check_output_file
from gazedash.formatting import (
    format_count,
    format_list,
    format_number,
    format_p_value,
    make_natural_sort_key,
)
from gazedash.prediction.archive import decode_archive, encode_archive
from gazedash.prediction.intervals import Calibration
from gazedash.prediction.metadata import PREDICTION_SETTINGS, Metadata
from gazedash.prediction.offsets import estimate_corrections
from gazedash.prediction.preprocessing import Preprocessing
from gazedash.prediction.regressors import Regressors
from gazedash.results.validation import validate_settings
from gazedash.settings import Settings
from gazedash.stats.verdict import Verdict
from gazedash.study import Study, apply_settings, load_study

LIST_SEPARATOR = " | "
SIMULATED_WARNING = "It was fitted on simulated data, so it says nothing about real people."


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A model that predicts new participants. Get one from `fit_model` or `load_model`.

    Printing it gives its verdict, its cross-validated fit, and what it holds of the training data.

    Attributes
    ----------
    metadata : Metadata
        `model`, `measure`, `levels`, `items`, `n_participants`, `is_simulated`, `parameters`,
        `training_data`, and `fit`, a dict with the numeric columns of a table of fits.
    calibration : Calibration
        The intervals' nominal `coverage`, and their `half_widths` by `item_counts`.

    Examples
    --------
    >>> model = gazedash.fit_model(study, "ability", model="neighbours", folds=3)
    >>> model
    <FittedModel: neighbours model of ability, 48 participants, predicts>
    >>> list(model.predict(study).columns[:5])
    ['participant', 'predicted', 'low', 'high', 'n_items']
    """

    metadata: Metadata
    calibration: Calibration
    preprocessing: Preprocessing
    regressors: Regressors

    def __repr__(self) -> str:
        metadata = self.metadata
        return (
            f"<FittedModel: {metadata.model} model of {metadata.measure}, "
            f"{metadata.n_participants} participants, {metadata.verdict.value}>"
        )

    def __str__(self) -> str:
        return "\n".join(
            [self.metadata.verdict_text, *self.list_details(), self.metadata.training_data]
        )

    @property
    def verdict(self) -> Verdict:
        """The verdict of this model's cross-validation on its training study."""
        return self.metadata.verdict

    def list_details(self) -> list[str]:
        """Return sentences on the model's fit, origin and intervals."""
        metadata, calibration, fit = self.metadata, self.calibration, self.metadata.fit
        auc = f"AUC {format_number(fit['auc'])}, " if "auc" in fit else ""
        if metadata.levels:
            intervals = "Each set of plausible levels is made to hold the true level for {}."
        else:
            intervals = (
                f"Intervals are ±{calibration.half_widths[-1]:.3g} with "
                f"{format_count(calibration.item_counts[-1], 'item')} or more, and are made to "
                "hold the true value for {}."
            )
        return [
            *([SIMULATED_WARNING] if metadata.is_simulated else []),
            f"Verdict: {metadata.verdict.value}. Cross-validated: {auc}"
            f"r {format_number(fit['r'])}, "
            f"Q² {format_number(fit['q2'])} (baseline {format_number(fit['shared_baseline_q2'])}), "
            f"RMSE {fit['rmse']:.3g}, p {format_p_value(fit['p'])}, not corrected for other "
            "measures or models.",
            f"The {metadata.model} model of {metadata.measure} was fitted on "
            f"{format_count(metadata.n_participants, 'participant')} and "
            f"{format_count(len(metadata.items), 'item')} of “{metadata.study_name}”.",
            intervals.format(f"{100 * calibration.coverage:.3g}% of new participants like those"),
        ]

    def predict(self, study: Study | str | PathLike[str], **settings: Any) -> pd.DataFrame:
        """Predict each participant of `study` from their own gaze.

        Duration bounds, the time window, conditions on trials and offset correction are the
        model's. A participant's row does not depend on who else is in `study`.

        Parameters
        ----------
        study : Study or path
            It needs the training screen and AOIs, and no outcome or measure but the covariates.
        **settings
            `exclude`, `min_tracking` and `where` choose who and what is predicted. By default
            they are those of the study's study.toml.

        Returns
        -------
        DataFrame with one row per participant
            participant, predicted, low, high, n_items, n_missing_items, missing_items, note,
            measure, coverage, model_verdict and model_simulated. `predicted` is in the measure's
            recorded sign and units, and NaN without usable fixations. For two levels it is the
            probability of the later one. For more it is the most probable level, and `low` and
            `high` are NaN. A group also has plausible_levels and one probability per level.

        Raises
        ------
        InputError
            For another screen, an item that the model was not fitted on, or a missing input.
        """
        if unsupported := sorted(set(settings) - set(PREDICTION_SETTINGS)):
            raise InputError(
                f"predict takes the settings {format_list(PREDICTION_SETTINGS)}; got "
                f"{unsupported[0]!r}. The model fixes the others."
            )
        study = study if isinstance(study, Study) else load_study(study)
        resolved = validate_settings(study, settings)
        selection = Settings(**{name: getattr(resolved, name) for name in PREDICTION_SETTINGS})
        requested = apply_settings(study, selection)
        study = self.preprocessing.select_data(requested)
        self._check_items(study)
        with threadpool_limits(1):
            shifts: Floats = np.zeros((study.gaze.n_participants, 2))
            if self.preprocessing.offset_reference is not None:
                shifts = estimate_corrections(self.preprocessing.offset_reference, study)
                study = study.shift_gaze(shifts) if shifts.any() else study
            samples = self.preprocessing.build_samples(study, self.regressors.schema.has_durations)
            predicted = self.regressors.predict(samples)

        has_gaze = study.gaze.has_gaze
        table = self._build_table(samples, predicted)
        table["note"] = list(
            map(
                self._write_note,
                samples,
                predicted,
                *(a[has_gaze] for a in (shifts, study.tracking_ratio)),
            )
        )
        participant_ids = sorted(requested.participant_ids, key=make_natural_sort_key)
        defaults = {
            "n_items": 0,
            "n_missing_items": len(self.metadata.items),
            "missing_items": LIST_SEPARATOR.join(self.metadata.items),
            "note": "No usable fixations.",
        }
        table = table.reindex(participant_ids).fillna(defaults).reset_index(names="participant")
        return table.astype({"n_items": int, "n_missing_items": int}).assign(
            measure=self.metadata.measure,
            coverage=self.calibration.coverage,
            model_verdict=self.verdict.value,
            model_simulated=self.metadata.is_simulated,
        )

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the model as one file, with nothing pickled and no participant id.

        Parameters
        ----------
        path : path
        overwrite : bool, default False
            Whether to replace an existing file. A study's own files are never replaced.
        """
        file = Path(path)
        check_output_file(file, overwrite)
        data = encode_archive(self)
        file.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(file) as draft:
            draft.write_bytes(data)

    def _check_items(self, study: Study) -> None:
        items = [study.items[index] for index in np.unique(study.gaze.trial_item)]
        if unknown_items := sorted(set(items) - set(self.metadata.items)):
            raise InputError(
                f"The study has fixations on {format_count(len(unknown_items), 'item')} that the "
                f"model was not fitted on: {format_list(unknown_items)}. The model's items are: "
                f"{format_list(self.metadata.items)}. Rename them, or leave them out with the "
                "setting where (item=A,B)."
            )

    def _build_table(self, samples: Sequence[ParticipantGaze], predicted: Floats) -> pd.DataFrame:
        levels, items = self.metadata.levels, self.metadata.items
        item_counts = np.array([sample.gaze.n_trials for sample in samples])
        half_widths, estimate = self.calibration.get_half_widths(item_counts), predicted[:, -1]
        bounds = (0, 1) if levels else (-np.inf, np.inf)
        seen = [{one.schema.items[index] for index in one.gaze.trial_item} for one in samples]
        columns: dict[str, Any] = {
            "predicted": estimate,
            "low": (estimate - half_widths).clip(*bounds),
            "high": (estimate + half_widths).clip(*bounds),
            "n_items": item_counts,
            "n_missing_items": len(items) - item_counts,
            "missing_items": [LIST_SEPARATOR.join(i for i in items if i not in s) for s in seen],
        }
        if levels:
            labels, is_predicted = np.array(levels, object), np.isfinite(estimate)
            if len(levels) > 2:
                predicted_labels = np.where(is_predicted, labels[predicted.argmax(axis=1)], None)
                columns |= {"predicted": predicted_labels, "low": np.nan, "high": np.nan}
            thresholds = np.minimum(1 - half_widths, predicted.max(axis=1))
            is_plausible = predicted >= thresholds[:, None]
            columns["plausible_levels"] = [LIST_SEPARATOR.join(labels[row]) for row in is_plausible]
            columns |= {f"probability_{name}": predicted[:, i] for i, name in enumerate(levels)}
        return pd.DataFrame(columns, [sample.participant_id for sample in samples])

    def _write_note(
        self, sample: ParticipantGaze, predicted: Floats, shift: Floats, tracking_ratio: float
    ) -> str:
        gaze, min_tracking, notes = sample.gaze, self.preprocessing.min_tracking, []
        if np.isnan(predicted).any():
            notes.append("Too few fixations for this model.")
        if shift.any():
            notes.append(f"Gaze was shifted by ({shift[0]:z.0f}, {shift[1]:z.0f}) pixels.")
        if tracking_ratio < min_tracking:
            notes.append(
                f"The tracking ratio {tracking_ratio:.2f} is under the training minimum of "
                f"{min_tracking:g}."
            )
        if np.isnan(list(sample.covariates.values())).any():
            notes.append("A covariate is missing.")
        model_aois = self.regressors.schema.aoi_names
        fixated_aois = {gaze.aoi_names[index] for index in np.unique(gaze.aoi) if index >= 0}
        if model_aois and (unknown_aois := sorted(fixated_aois - set(model_aois))):
            notes.append(f"AOIs that the model lacks count as none: {format_list(unknown_aois)}.")
        return " ".join(notes)


def load_model(path: str | PathLike[str]) -> FittedModel:
    """Open a model file. Nothing in it is unpickled or executed.

    Parameters
    ----------
    path : path
        A file from `gazedash fit` or `FittedModel.save`, of this or any earlier release.

    Returns
    -------
    FittedModel

    Raises
    ------
    InputError
        If the file is missing, damaged, too large, not a model, or of a newer format.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "ability.gazemodel"
    >>> gazedash.fit_model(study, "ability", model="neighbours", folds=3).save(path)
    >>> len(gazedash.load_model(path).predict(study))
    48
    """
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}.") from None
    with file:
        return decode_archive(file, str(path), FittedModel)


def decode_model(data: bytes, file_name: str) -> FittedModel:
    """Open the contents of a model file, as `load_model` does."""
    return decode_archive(io.BytesIO(data), file_name, FittedModel)


def describe_predictions(table: pd.DataFrame) -> str:
    """Count the predictions in a table from `FittedModel.predict`, and name the incomplete rows."""
    is_predicted = table["predicted"].notna()
    sentences = [
        f"Predicted {is_predicted.sum():,} of {format_count(len(table), 'participant')}.",
    ]
    masks = {
        "No prediction": ~is_predicted,
        "Missing items": is_predicted & (table["n_missing_items"] > 0),
        "With a note": is_predicted & (table["note"] != ""),
    }
    for label, mask in masks.items():
        if mask.any():
            sentences.append(f"{label}: {format_list(table['participant'][mask], 6)}.")
    return " ".join(sentences)
