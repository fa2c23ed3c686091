import pytest

from gazedash.simulate import write_simulated


@pytest.fixture(scope="session")
def study_directory(tmp_path_factory):
    """A small simulated study with the id "test". Tests must not edit it."""
    directory = tmp_path_factory.mktemp("served") / "test"
    write_simulated(directory, "test", people=15, items=3)
    return directory
