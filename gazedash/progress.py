"""Progress, cancellation and threads for long loops, without a parameter on every function."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import joblib

from gazedash.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

THREADS_VARIABLE = "GAZEDASH_THREADS"

# Takes a label, the number of completed steps and the total. It may raise to stop the loop.
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_is_worker: ContextVar[bool] = ContextVar("is_worker", default=False)
_CPU_COUNT = joblib.cpu_count()


class Cancelled(Exception):
    """Raised by a listener to stop the loop that reports to it."""


@contextmanager
def report_progress_to(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def label_progress(name: str) -> Iterator[None]:
    """Prefix `name`, unless it is empty, to the labels of the loops inside the block."""
    outer, prefix = _listener.get(), f"{name}: " if name else ""
    with report_progress_to(outer and (lambda label, *steps: outer(prefix + label, *steps))):
        yield


def track(steps: Collection[T], label: str) -> Iterator[T]:
    """Yield each step, and report the count of completed steps to the listener."""
    listener = _listener.get() or (lambda *_: None)
    for n_completed, step in enumerate(steps):
        listener(label, n_completed, len(steps))
        yield step
    listener(label, len(steps), len(steps))


def get_thread_count() -> int:
    """Return GAZEDASH_THREADS, or else the number of cores; 1 inside `map_in_threads`."""
    text = os.environ.get(THREADS_VARIABLE) or str(_CPU_COUNT)
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"{THREADS_VARIABLE} must be a whole number from 1; got {text!r}.")
    return 1 if _is_worker.get() else int(text)


def map_in_threads(function: Callable[[T], R], steps: Collection[T], label: str) -> list[R]:
    """Apply `function`, which should release the GIL, to each step; in order, with progress.

    The workers are daemon threads, so they do not delay the exit of an interrupted process.
    """
    n_threads = min(get_thread_count(), len(steps))
    if n_threads <= 1:
        results = []
        for step in track(steps, label):
            with report_progress_to(None):  # as in a worker thread
                results.append(function(step))
        return results
    with ThreadPool(n_threads, _is_worker.set, (True,)) as pool:
        pending = pool.imap(function, steps)
        return [next(pending) for _ in track(range(len(steps)), label)]
