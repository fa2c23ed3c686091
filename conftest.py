"""Fixtures for the tests and for the examples in docstrings."""

import os
from pathlib import Path

import hypothesis
import platformdirs
import pytest

# Compiled kernels outlive the temporary result cache, and are shared with subprocesses.
os.environ.setdefault(
    "NUMBA_CACHE_DIR", os.environ.get("GAZEDASH_CACHE") or platformdirs.user_cache_dir("gazedash")
)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolate_directories(tmp_path_factory):
    """Tests never touch the user's cache or studies."""
    run_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:  # workers share their results
        run_directory = run_directory.parent
    os.environ["GAZEDASH_CACHE"] = str(run_directory / "cache")
    os.environ["GAZEDASH_STUDIES"] = str(tmp_path_factory.mktemp("studies"))


@pytest.fixture(scope="session")
def shared():
    """Real studies and tracker exports, which are not ours to include."""
    directory = Path(__file__).parents[1] / "shared"
    if not directory.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return directory


@pytest.fixture(scope="session")
def example_study():
    """A simulated test of 48 participants, with the measures ability and noise and a group."""
    import numpy as np

    from gazedash.simulate.null_designs import simulate_design_tables
    from gazedash.study import assemble

    tables = simulate_design_tables("complete", seed=0, effect=1.5)
    tables.participants["band"] = np.where(tables.participants["ability"] > 0, "high", "low")
    return assemble(tables)


@pytest.fixture(autouse=True)
def add_doctest_names(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        import gazedash

        doctest_namespace.update(gazedash=gazedash, study=request.getfixturevalue("example_study"))
