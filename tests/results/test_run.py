import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gazedash.arrays import Floats
from gazedash.cache import Store
from gazedash.errors import InputError, Unavailable
from gazedash.results import Pending, Run
from gazedash.results.memory import clear_memory_cache
from gazedash.results.run import cache_result
from gazedash.settings import Settings
from gazedash.simulate import simulate_test
from gazedash.study import assemble

calls = []


def double_values(values: Floats) -> Floats:
    calls.append(values)
    time.sleep(0.02)
    if not len(values):
        raise Unavailable("Add values.")
    return 2 * values


@pytest.fixture
def run(tmp_path):
    calls.clear()
    return Run(assemble(simulate_test(20, 3)), store=Store(tmp_path))


def test_disk_cache_computes_once_across_threads_and_restarts(run):
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda _: run.cache_on_disk(double_values)(np.arange(3.0)), range(4))
        )
    clear_memory_cache()
    results.append(run.cache_on_disk(double_values)(np.arange(3.0)))
    assert [result.tolist() for result in results] == [[0, 2, 4]] * 5
    assert len(calls) == 1


def test_unavailable_is_cached(run):
    for _ in range(2):
        with pytest.raises(Unavailable, match="Add values"):
            run.cache_on_disk(double_values)(np.empty(0))
        clear_memory_cache()
    assert len(calls) == 1


def test_miss_without_wait_raises_pending(run):
    run.wait = False
    with pytest.raises(Pending) as caught:
        run.cache_on_disk(double_values)(np.ones(1))
    assert calls == []
    caught.value.compute()
    assert run.cache_on_disk(double_values)(np.ones(1)).tolist() == [2]


def test_pinned_settings_are_not_recorded(run):
    pinned = run.with_settings(k=9)
    assert (pinned.settings.k, pinned.settings.bins) == (9, 50)
    assert run.accessed_settings == {"bins"}


def test_cache_result_is_keyed_by_accessed_settings(run):
    @cache_result
    def get_k(run):
        calls.append(None)
        return run.settings.k

    assert get_k(run.with_settings(k=9)) == 9
    assert run.accessed_settings == set()
    assert [get_k(run), get_k(run.with_settings(bins=20)), get_k(run)] == [5, 5, 5]
    assert len(calls) == 2
    other = Run(run.full_study, store=run.store)
    assert (get_k(other), len(calls), other.accessed_settings) == (5, 2, {"k"})


def test_exclusions(run):
    study = run.full_study
    threshold = np.median(study.tracking_ratio)
    best = study.participant_ids[study.tracking_ratio.argmax()]
    kept = run.with_settings(exclude=[best], min_tracking=float(threshold)).study
    well_tracked = np.array(study.participant_ids)[study.tracking_ratio >= threshold]
    assert set(kept.participant_ids) == set(well_tracked) - {best}
    assert set(kept.fixations["participant"]) == set(kept.participant_ids)
    with pytest.raises(Unavailable, match="Everyone is excluded"):
        _ = run.with_settings(exclude=study.participant_ids).study


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("k", "0", "k cannot be '0'.*>= 1"),
        ("bins", 10**9, "bins cannot be.*<= 1000"),
        ("gamma", "nan", "gamma cannot be"),
        ("space", "diagonal", "radiating, vertical"),
        ("fdr", "1.5", "fdr cannot be"),
        ("kk", 1, "The settings are"),
    ],
)
def test_settings_are_bounded(name, value, message):
    with pytest.raises(InputError, match=message):
        Settings().with_changes({name: value})


def test_settings_parse_flag_text():
    settings = Settings().with_changes({"fdr": ".05", "item": "1.50", "where": "a=b", "gamma": ""})
    assert settings == Settings(fdr=0.05, item="1.50", where=("a=b",))
