import pytest

from gazedash.analysis.neighbors import graph


@pytest.fixture(autouse=True, scope="module")
def use_small_chunks():
    """Split the three items of a test study into a chunk of two and a chunk of one."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(graph, "CHUNK_TRIALS", 24)
        yield
