"""A study under one set of settings, and the two ways to call an analysis on it."""

import copy
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from gazedash.analysis.answer_controls import Control, merge_answer_options, trim_trials
from gazedash.analysis.offsets import correct_offsets, estimate_offsets
from gazedash.cache import Store, make_content_key
from gazedash.errors import Unavailable
from gazedash.results.memory import MISSING, get_cached, get_derived, get_or_compute, put_derived
from gazedash.settings import Settings
from gazedash.study import Gaze, Study, apply_settings

P = ParamSpec("P")
R = TypeVar("R")


class Pending(Exception):
    """A result is not in the disk cache, and the run has `wait` False."""

    def __init__(self, key: str, compute: Callable[[], object]) -> None:
        self.key = key
        self.compute = compute


class Run:
    """Results are keyed by the content of their arguments, so none can be stale.

    `accessed_settings` collects the names of the settings that were read. Pages use it to redraw
    only what a control changes, and the report to know what to compute for each control.
    """

    def __init__(
        self,
        study: Study,
        settings: Settings | None = None,
        store: Store | None = None,
        wait: bool = True,
    ) -> None:
        self.full_study = study
        self.store = store
        self.wait = wait
        self.accessed_settings: set[str] = set()
        self.scope_settings: set[str] = set()  # those that were read for more than a highlight
        self.all_settings = settings or study.config.settings  # access is not recorded
        self.control: Control | None = None
        self._pinned: frozenset[str] = frozenset()

    @property
    def settings(self) -> Settings:
        return cast(Settings, _SettingsAccessRecorder(self))

    @property
    def study(self) -> Study:
        """The study after selection, exclusions and offset correction, with its clusters."""
        study = apply_settings(self.full_study, self.settings)
        if not self.settings.correct_offsets:
            return study
        return correct_offsets(study, self.cache_in_memory(estimate_offsets)(study.gaze))

    @property
    def gaze(self) -> Gaze:
        """The gaze that models read: `study.gaze`, transformed by `control` if there is one."""
        gaze = self.study.gaze
        if self.control == "blind":
            return self.cache_in_memory(merge_answer_options)(gaze)
        if self.control == "trimmed":
            return self.cache_in_memory(trim_trials)(gaze, self.settings.trim)
        return gaze

    def with_control(self, control: Control | None) -> Self:
        """Return this run with `gaze` under `control`."""
        changed = copy.copy(self)
        changed.control = control
        return changed

    def with_settings(self, **changes: Any) -> Self:
        """Return this run with `changes` pinned. Reading a pinned setting is not recorded."""
        changed = copy.copy(self)
        changed.all_settings = self.all_settings.with_changes(changes)
        changed._pinned = self._pinned | changes.keys()
        return changed

    def cache_in_memory(self, function: Callable[P, R]) -> Callable[P, R]:
        """Memoize `function` in the in-memory LRU cache. A miss never raises `Pending`."""
        return self._memoize(function, on_disk=False)

    def cache_on_disk(self, function: Callable[P, R]) -> Callable[P, R]:
        """Memoize `function` in memory and in `store`. Without `wait`, a miss raises `Pending`."""
        return self._memoize(function, on_disk=True)

    def _memoize(self, function: Callable[P, R], on_disk: bool) -> Callable[P, R]:
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            key = make_content_key(function, args, kwargs)
            store = self.store if on_disk else None
            result = get_cached(key, function, store)
            if result is MISSING:
                compute = partial(
                    get_or_compute, key, function, store, lambda: function(*args, **kwargs)
                )
                if on_disk and not self.wait:
                    raise Pending(key, compute)
                result = compute()
            if isinstance(result, Unavailable):
                raise Unavailable(*result.args)
            return cast(R, result)

        return call


def cache_result(
    function: Callable[Concatenate[Run, P], R],
) -> Callable[Concatenate[Run, P], R]:
    """Memoize `function(run, *hashable)` in memory, by the settings that it reads.

    For results that are assembled from many cached parts, whose lookups would add up.
    """

    @wraps(function)
    def call(run: Run, /, *args: P.args, **kwargs: P.kwargs) -> R:
        key = (function, run.full_study, run.store, run.control, args, tuple(kwargs.items()))
        for names in get_derived(key) or ():
            if entry := get_derived((key, names, _get_values(run.all_settings, names))):
                _get_values(run.settings, names)  # records the dependencies
                return cast(R, entry[0])
        recording = Run(run.full_study, run.all_settings, run.store, run.wait)
        recording.control = run.control
        try:
            result = function(recording, *args, **kwargs)
        finally:
            names = tuple(sorted(recording.accessed_settings))
            values = _get_values(run.settings, names)
        put_derived(key, {*(get_derived(key) or ()), names})
        put_derived((key, names, values), (result,))
        return result

    return call


def _get_values(settings: Settings, names: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(getattr(settings, name) for name in names)


class _SettingsAccessRecorder:
    def __init__(self, run: Run) -> None:
        self._run = run

    def __getattr__(self, name: str) -> Any:
        if name not in self._run._pinned:
            self._run.accessed_settings.add(name)
            self._run.scope_settings.add(name)
        return getattr(self._run.all_settings, name)
