"""The `X` of the estimators: one `ParticipantGaze` per participant, and its conversion to Gaze."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazedash.arrays import Floats, Ints
from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.study import Gaze, Study, load_study
from gazedash.study.gaze import FIXATION_FIELDS


@dataclass(frozen=True, eq=False)
class GazeSchema:
    """What the indices and coordinates of a `Gaze` refer to. It holds no participant data."""

    items: tuple[str, ...]
    aoi_names: tuple[str, ...]
    defined_roles: tuple[int, ...]
    screen: tuple[int, int] | None
    has_durations: bool
    has_positions: bool


@dataclass(frozen=True, eq=False)
class ParticipantGaze:
    """One participant's fixations on all items, without outcomes: one element of `X`.

    Attributes
    ----------
    participant_id : str
        The participant's id in the study.
    cluster : int
        Equal for participants of one study who belong in one fold; use it as `groups`.
    gaze : Gaze
        The fixations, as the gaze of a study with this participant alone.
    schema : GazeSchema
        The study's items, AOI names and screen.
    covariates : dict of str to float
        Participant measures that the pooled estimators use beside gaze.
    """

    participant_id: str
    cluster: int = field(repr=False)
    gaze: Gaze = field(repr=False)
    schema: GazeSchema = field(repr=False)
    covariates: dict[str, float] = field(default_factory=dict, repr=False)


def load_samples(
    study: Study | str | os.PathLike[str],
    measure: str | None = None,
    covariates: Sequence[str] = (),
) -> tuple[NDArray[np.object_], Any]:
    """Return a study as the `X` and `y` of an estimator.

    Parameters
    ----------
    study : Study or path
        The study, or its directory.
    measure : str, optional
        A column of participants.csv, "score" for the test score, or "outcomes" for the outcome of
        every trial. Participants without a value for it are left out.
    covariates : sequence of str, optional
        Measures or groups for `X` to carry. A group of three or more levels becomes one indicator
        per level, named "COLUMN=LEVEL".

    Returns
    -------
    X : ndarray of ParticipantGaze, shape (n_participants,)
        The participants who have fixations, in the study's order.
    y : ndarray of shape (n_participants,) or (n_participants, n_items), or None
        Values as recorded; labels for a group; None without `measure`.
    """
    study = study if isinstance(study, Study) else load_study(study)
    is_included, y = study.gaze.has_gaze, None
    if measure is not None:
        y, is_observed = _get_column(study, measure)
        is_included = is_included & is_observed
        y = y[is_included]
    if measure in covariates:
        raise InputError(f"The measure {measure!r} cannot be its own covariate.")
    samples = split_gaze(study.gaze, study.items, study.participant_ids)
    for name, values in _get_covariate_columns(study, covariates).items():
        for sample, value in zip(samples, values.tolist(), strict=True):
            sample.covariates[name] = value
    return samples[is_included], y


def split_gaze(
    gaze: Gaze, items: Sequence[str], participant_ids: Sequence[str]
) -> NDArray[np.object_]:
    """Return the (n_participants,) object array of each participant's `ParticipantGaze`."""
    schema = build_schema(gaze, items)
    samples = np.empty(gaze.n_participants, object)
    for index, trials in enumerate(gaze.trial_index):
        own_gaze = replace(
            gaze.take_trials(trials[trials >= 0]),
            cluster=np.zeros(1, int),
            trial_participant=np.zeros((trials >= 0).sum(), gaze.trial_participant.dtype),
        )
        samples[index] = ParticipantGaze(
            participant_ids[index], int(gaze.cluster[index]), own_gaze, schema
        )
    return samples


def build_schema(gaze: Gaze, items: Sequence[str]) -> GazeSchema:
    """Return the schema of `gaze`, whose items are named `items`."""
    return GazeSchema(
        tuple(items),
        gaze.aoi_names,
        gaze.defined_roles,
        gaze.screen,
        gaze.has_durations,
        gaze.has_positions,
    )


def check_samples(X: Iterable[Any]) -> list[ParticipantGaze]:
    """Return `X` as a list, or raise InputError if it is not a sequence of `ParticipantGaze`."""
    samples = list(X) if isinstance(X, Iterable) else [X]
    types = {type(sample).__name__ for sample in samples if not isinstance(sample, ParticipantGaze)}
    if types or not samples:
        raise InputError(
            "X must be a non-empty sequence of ParticipantGaze, as returned by "
            f"load_samples(study); got {format_list(sorted(types)) or 'an empty sequence'}."
        )
    return samples


def merge_schemas(samples: Sequence[ParticipantGaze]) -> GazeSchema:
    """Return the first sample's schema, extended to the items and AOI names of all samples."""
    schemas = list(dict.fromkeys(sample.schema for sample in samples))
    if len(schemas) == 1:
        return schemas[0]
    return replace(
        schemas[0],
        items=tuple(dict.fromkeys(item for schema in schemas for item in schema.items)),
        aoi_names=tuple(sorted({name for schema in schemas for name in schema.aoi_names})),
    )


def stack_samples(samples: Sequence[ParticipantGaze], schema: GazeSchema) -> Gaze:
    """Return one Gaze whose participant i is `samples[i]`, indexed by the names of `schema`.

    A fixation in an AOI that `schema` lacks counts as outside every AOI.

    Raises
    ------
    InputError
        If a sample has another screen, lacks positions, durations or AOIs that `schema` has, or
        has fixations on an item that `schema` lacks.
    """
    index_maps = {
        source: _map_indices(source, schema) for source in {sample.schema for sample in samples}
    }
    trial_items, aois = [], []
    for sample in samples:
        item_map, aoi_map = index_maps[sample.schema]
        trial_items.append(item_map[sample.gaze.trial_item])
        aois.append(aoi_map[sample.gaze.aoi])
        if unknown_items := [
            sample.schema.items[item] for item in sample.gaze.trial_item[trial_items[-1] < 0]
        ]:
            raise InputError(
                f"Participant {sample.participant_id!r} has fixations on items that the model was "
                f"not fitted on: {format_list(unknown_items)}. Select the model's items."
            )
    gazes = [sample.gaze for sample in samples]
    cluster_codes: dict[tuple[GazeSchema, int], int] = {}
    keys = [(sample.schema, sample.cluster) for sample in samples]
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(gaze, name) for gaze in gazes]) for name in FIXATION_FIELDS
    }
    columns["aoi"] = np.concatenate(aois)
    by_participant = replace(
        gazes[0],
        n_items=len(schema.items),
        cluster=np.array([cluster_codes.setdefault(key, len(cluster_codes)) for key in keys]),
        aoi_names=schema.aoi_names,
        defined_roles=schema.defined_roles,
        trial_participant=np.repeat(
            np.arange(len(gazes), dtype=np.int32), [gaze.n_trials for gaze in gazes]
        ),
        trial_item=np.concatenate(trial_items),
        onset_ms=np.concatenate([gaze.onset_ms for gaze in gazes]),
        offsets=np.append(0, np.cumsum(np.concatenate([np.diff(gaze.offsets) for gaze in gazes]))),
        **columns,
    )
    return by_participant.take_trials(np.argsort(by_participant.trial_item, kind="stable"))


def _get_column(study: Study, measure: str) -> tuple[Floats | NDArray[np.object_], Any]:
    """Return the values of `measure` and the (n_participants,) mask of those that are observed."""
    for table in (study.groups, study.measures):
        if measure in table:
            return table[measure].to_numpy(), table[measure].notna().to_numpy()
    if measure in ("score", "outcomes"):
        return study.scores if measure == "score" else study.outcomes, np.isfinite(study.scores)
    valid_names = [*dict.fromkeys([*study.groups, *study.measures]), "score", "outcomes"]
    raise InputError(f"measure must be one of {', '.join(valid_names)}; got {measure!r}.")


def _get_covariate_columns(study: Study, names: Sequence[str]) -> dict[str, Floats]:
    columns = {}
    for name in names:
        if name in study.measures:
            columns[name] = study.measures[name].to_numpy(float)
        elif name in study.groups:
            labels = study.groups[name]
            for level in labels.cat.categories:
                columns[f"{name}={level}"] = np.where(labels.isna(), np.nan, labels == level)
        else:
            valid_names = format_list(dict.fromkeys([*study.groups, *study.measures])) or "none"
            raise InputError(f"covariates must be among the study's ({valid_names}); got {name!r}.")
    return columns


def _map_indices(source: GazeSchema, target: GazeSchema) -> tuple[Ints, Ints]:
    """Return the index in `target` of each item and AOI of `source`, or -1 where it is absent."""
    if target.has_positions and source.has_positions and source.screen != target.screen:
        raise InputError(
            f"The screen must be {target.screen}, as in the training data; got {source.screen}."
        )
    requirements = {
        "positions (x, y)": (target.has_positions, source.has_positions),
        "durations (duration_ms)": (target.has_durations, source.has_durations),
        "AOIs": (target.aoi_names, source.aoi_names),
        "AOI roles": (target.defined_roles, source.defined_roles),
    }
    for name, (is_required, is_present) in requirements.items():
        if is_required and not is_present:
            raise InputError(f"The training data has {name}, and these participants have none.")
    item_index = {name: index for index, name in enumerate(target.items)}
    aoi_index = {name: index for index, name in enumerate(target.aoi_names)}
    return (
        np.array([item_index.get(name, -1) for name in source.items], np.int32),
        # The last element maps -1, which is outside every AOI, to itself.
        np.array([*(aoi_index.get(name, -1) for name in source.aoi_names), -1], np.int32),
    )
