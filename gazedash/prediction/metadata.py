"""What a fitted model states about itself. These fields are part of the model file's format."""

from typing import Literal, get_args

import msgspec

from gazedash.settings import FIELD_TYPES, SCOPE_SETTINGS
from gazedash.stats.verdict import Verdict

ModelName = Literal["pooled", "neighbours", "successor"]
MODEL_NAMES: tuple[ModelName, ...] = get_args(ModelName)
DEFAULT_COVERAGE = 0.95
# Of a model file, and of its contents when they are decompressed.
MAX_MODEL_BYTES = 256 * 2**20
# The other scope settings only choose the rows of tables. `model` there names an elastic net.
FIT_SETTINGS = (
    *(name for name in FIELD_TYPES if name not in SCOPE_SETTINGS),
    *("space", "alpha", "gamma"),
)
# The settings that choose the participants and trials to predict. The model fixes all others.
PREDICTION_SETTINGS = ("exclude", "min_tracking", "where")


class Metadata(msgspec.Struct, frozen=True, kw_only=True):
    """A model's target, origin and cross-validated fit."""

    model: ModelName
    measure: str
    levels: tuple[str, ...]  # a group's labels in alphabetical order; empty for a number
    study_name: str
    is_simulated: bool
    gazedash_version: str
    n_participants: int
    items: tuple[str, ...]  # those on which a training participant has fixations
    parameters: dict[str, bool | int | float | str | None]  # of the estimator
    fit: dict[str, int | float | None]  # the numeric columns of a table of fits
    verdict: Verdict
    verdict_text: str
    training_data: str  # what the file holds of the training data
