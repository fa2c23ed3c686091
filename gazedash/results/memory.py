"""Result lookup in memory and on disk. A missing result is computed by one thread only."""

import dataclasses
import logging
import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, get_type_hints
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd
from cachetools import LRUCache

from gazedash.cache import Store, codec
from gazedash.errors import Unavailable
from gazedash.progress import track

MISSING: Any = object()
MEMORY_LIMIT = 768 * 2**20
ENTRY_OVERHEAD = 4096
LOCK_POLL_S = 0.2
# The first byte of a stored entry: a result, or the message of an Unavailable.
RESULT_TAG, ERROR_TAG = b"r", b"u"

logger = logging.getLogger(__name__)


def _estimate_size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage().sum())
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        value = list(value.values())
    return sum(map(_estimate_size, value)) if isinstance(value, tuple | list) else 8


# The store is part of the key, so that a result computed without one is not taken as stored.
_memory: LRUCache[Hashable, Any] = LRUCache(
    MEMORY_LIMIT, getsizeof=lambda value: min(MEMORY_LIMIT, ENTRY_OVERHEAD + _estimate_size(value))
)
_key_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_memory_lock = threading.Lock()


def get_cached(key: str, function: Callable[..., Any], store: Store | None) -> Any:
    """Return the cached result of `function`, the Unavailable that it raised, or MISSING."""
    with _memory_lock:
        result = _memory.get((key, store), MISSING)
    if result is MISSING and store and (entry := store.get(key)):
        if entry[:1] == ERROR_TAG:
            result = Unavailable(str(entry[1:], "utf-8"))
        else:
            result = codec.decode(entry[1:], get_type_hints(function)["return"])
        with _memory_lock:
            _memory[key, store] = result
    return result


def get_or_compute(
    key: str, function: Callable[..., Any], store: Store | None, compute: Callable[[], Any]
) -> Any:
    with _memory_lock:
        lock = _key_locks.setdefault(key, threading.Lock())
    while not lock.acquire(timeout=LOCK_POLL_S):
        list(track((), "Computing"))  # the listener may cancel a waiting job
    try:
        if (result := get_cached(key, function, store)) is not MISSING:
            return result
        start = time.perf_counter()
        try:
            result = compute()
        except Unavailable as reason:
            result = Unavailable(str(reason))
        logger.debug("Computed %s in %.3f s.", key, time.perf_counter() - start)
        if store and isinstance(result, Unavailable):
            store.put(key, ERROR_TAG + str(result).encode())
        elif store:
            store.put(key, RESULT_TAG + codec.encode(result))
        with _memory_lock:
            _memory[key, store] = result
        return result
    finally:
        lock.release()


def get_derived(key: Hashable) -> Any:
    """Return what `put_derived` stored, or None."""
    with _memory_lock:
        return _memory.get(key)


def put_derived(key: Hashable, value: Any) -> None:
    with _memory_lock:
        _memory[key] = value


def clear_memory_cache() -> None:
    with _memory_lock:
        _memory.clear()
