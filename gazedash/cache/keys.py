"""Cache keys, made from the content of a call's arguments and the code that computes it."""

import dataclasses
from collections.abc import Callable
from enum import Enum
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import xxhash

ALGORITHM_PACKAGES = ("results", "estimators", "analysis", "stats", "kernels")
ALGORITHM_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas", "rapidfuzz")

# Results and gaze are frozen and large, so each is hashed once.
_digests: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def make_content_key(function: Callable[..., Any], *arguments: Any) -> str:
    name = f"{function.__module__}.{function.__qualname__}"
    return f"{function.__name__}-{_compute_digest((compute_algorithm_version(), name, arguments))}"


@cache
def compute_algorithm_version() -> str:
    """Hash the source and the library versions behind every result."""
    root = Path(__file__).parents[1]
    sources = sorted(file for name in ALGORITHM_PACKAGES for file in (root / name).rglob("*.py"))
    sources.append(root / "study" / "gaze.py")  # the parsers are covered by their output
    return _compute_digest(
        [*(file.read_text("utf-8") for file in sources), *map(version, ALGORITHM_LIBRARIES)]
    )


def _compute_digest(value: Any) -> str:
    match value:
        case None | str() | int() | float() | Enum() | np.generic():
            return repr(value)
        case np.ndarray() if value.dtype != object:
            data = xxhash.xxh3_128_hexdigest(np.ascontiguousarray(value).ravel().data)
            return f"{value.dtype.str}{value.shape}{data}"
        case tuple() | list():
            return xxhash.xxh3_128_hexdigest(
                repr([_compute_digest(part) for part in value]).encode()
            )
        case dict():
            return _compute_digest(list(value.items()))
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"A {type(value).__name__} cannot be part of a cache key.")
    if value not in _digests:
        _digests[value] = _compute_digest(
            [getattr(value, f.name) for f in dataclasses.fields(value)]
        )
    return _digests[value]


compute_algorithm_version()  # now, so that a later edit cannot give the loaded code a new key
