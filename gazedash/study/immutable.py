"""Immutable arrays and DataFrames. Results are cached per object, so its data must not change."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import pandas as pd

ArrayT = TypeVar("ArrayT", bound=np.ndarray)


def make_read_only(array: ArrayT) -> ArrayT:
    """Clear the writeable flag of `array`, which the caller must own, and return it."""
    array.flags.writeable = False
    return array


def freeze_array_fields(instance: Any) -> None:
    """Replace each writeable or borrowed array of a frozen dataclass with a read-only copy."""
    for field in fields(instance):
        value = vars(instance).get(field.name)
        if isinstance(value, np.ndarray) and (value.flags.writeable or not value.flags.owndata):
            object.__setattr__(instance, field.name, make_read_only(value.copy()))


class DataFrameField:
    """A required dataclass field that stores a copy and returns a copy-on-write view.

    pandas reports an assignment such as ``study.measures["iq"] = 0`` as chained assignment.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = f"_{name}"

    def __get__(self, instance: object, owner: type | None = None) -> pd.DataFrame:
        if instance is None:
            raise AttributeError(self._key)  # tells `dataclass` that there is no default
        return vars(instance)[self._key].copy(deep=False)

    def __set__(self, instance: object, table: pd.DataFrame) -> None:
        vars(instance)[self._key] = table.copy()
