"""Intermediate results that do not depend on the measure, and so serve many models."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from gazedash.analysis.successor.components import Features
from gazedash.analysis.successor.sample import Sample
from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.arrays import Floats
from gazedash.kernels.successor import POINT_BATCH_SIZE
from gazedash.progress import map_in_threads, report_progress_to

T = TypeVar("T")
R = TypeVar("R")

MAX_CACHE_BYTES = 384 * 2**20  # one space at the papers' size takes up to 300 MB
MIN_ENTRY_BYTES = 2**20  # keys refer to state sequences, so the number of entries is bounded too

_cache: LRUCache[Hashable, Any] = LRUCache(
    MAX_CACHE_BYTES, lambda entry: max(MIN_ENTRY_BYTES, getattr(entry, "nbytes", 0))
)
_lock = threading.Lock()
_key_locks: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()


def get_or_compute(key: Hashable, compute: Callable[[], T]) -> T:
    """Memoize in an LRU cache that is bounded by `nbytes`. Concurrent callers compute once."""
    with _lock:
        key_lock = _key_locks.setdefault(key, threading.Lock())
    with key_lock:
        with _lock:
            if key in _cache:
                return _cache[key]
        entry = compute()
        with _lock:
            if _cache.getsizeof(entry) <= MAX_CACHE_BYTES:
                _cache[key] = entry
        return entry


def map_without_progress(function: Callable[[T], R], batches: Sequence[T]) -> list[R]:
    """Map in threads, as part of a step whose caller reports the progress."""
    with report_progress_to(None):
        return map_in_threads(function, batches, "")


def compute_features(
    sequences: StateSequences, sample: Sample, points: Floats, whiten: bool = False
) -> Features:
    """Compute the sample's SRs at each (α, γ) of `points`, centered within lists."""
    values = np.empty((len(points), len(sample.participants), sequences.n_states**2))
    compute_srs = sequences.compute_whitened_srs if whiten else sequences.compute_srs

    def fill_batch(start: int) -> None:
        batch = slice(start, start + POINT_BATCH_SIZE)
        values[batch] = sample.center_within_lists(compute_srs(sample.participants, points[batch]))

    map_without_progress(fill_batch, range(0, len(points), POINT_BATCH_SIZE))
    return Features(values, sample)
