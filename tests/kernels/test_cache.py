import importlib
import sys

import numba
import pytest

from gazedash import kernels

SOURCE = """from gazedash.kernels import kernel

@kernel
def add_one(value):
    return value + 1
"""


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.core.config.reload_config()
    (tmp_path / "sample_kernel.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    def load():
        kernels._prepare_cache_directory.cache_clear()
        return importlib.reload(importlib.import_module("sample_kernel")).add_one

    yield load
    sys.modules.pop("sample_kernel", None)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_truncated_cache_is_recompiled(tmp_path, load_kernel, suffix):
    assert load_kernel()(1) == 2
    cached = load_kernel()
    assert cached(1) == 2
    assert cached.stats.cache_hits
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert load_kernel()(1) == 2


def test_numba_config_is_unchanged(load_kernel):
    before = numba.config.CACHE_DIR
    assert load_kernel().stats.cache_path != before
    assert before == numba.config.CACHE_DIR


def test_directory_depends_on_imported_kernel_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "__file__", str(tmp_path / "__init__.py"))
    source = tmp_path / "outer.py"
    source.write_text("from gazedash.kernels.inner import WIDTH\n")
    directories = set()
    for width in (32, 64):
        (tmp_path / "inner.py").write_text(f"WIDTH = {width}\n")
        kernels._prepare_cache_directory.cache_clear()
        directories.add(kernels._prepare_cache_directory(source))
    assert len(directories) == 2
