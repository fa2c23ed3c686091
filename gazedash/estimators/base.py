"""The base class of the estimators."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gazedash.arrays import Floats
from gazedash.errors import InputError
from gazedash.estimators.samples import GazeSchema, check_samples, merge_schemas, stack_samples
from gazedash.study import Gaze


class GazeEstimator(BaseEstimator):
    """An estimator whose `X` is a sequence of `ParticipantGaze`.

    Attributes
    ----------
    schema_ : GazeSchema
        The items, AOI names and screen of the training data.
    """

    schema_: GazeSchema

    def _validate_gaze(self, X: Iterable[Any], reset: bool) -> Gaze:
        """Return `X` as one Gaze in the indices of `schema_`, which `reset` first sets from `X`."""
        samples = check_samples(X)
        if reset:
            self.schema_ = merge_schemas(samples)
        else:
            check_is_fitted(self)
        return stack_samples(samples, self.schema_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def check_target(y: Any, n_participants: int) -> Floats:
    """Return `y` as a finite float array of shape (n_participants,), or raise InputError."""
    values = np.asarray(y)
    if values.shape != (n_participants,):
        raise InputError(f"y must have shape ({n_participants},), as X; got {values.shape}.")
    try:
        values = values.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"y must be numeric; got dtype {values.dtype}.") from None
    if n_missing := int((~np.isfinite(values)).sum()):
        raise InputError(f"y must be finite; got {n_missing} missing or infinite values.")
    return values
