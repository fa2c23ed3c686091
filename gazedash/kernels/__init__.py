"""numba kernels: arrays in, arrays out. They release the GIL and never start threads."""

import os
import pickletools
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import xxhash

from gazedash.paths import ensure_private_directory, get_cache_directory

KERNEL_IMPORT = re.compile(r"^from gazedash\.kernels\.(\w+) import", re.MULTILINE)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first call, with its machine code cached on disk.

    numba reads CACHE_DIR once, at decoration, so the caller's own value is restored at once.
    """
    config: Any = numba.config
    previous = config.CACHE_DIR
    config.CACHE_DIR = str(_prepare_cache_directory(Path(function.__code__.co_filename)))
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    finally:
        config.CACHE_DIR = previous


@cache
def _prepare_cache_directory(source: Path) -> Path:
    """Name the directory by a hash of `source` and its imports, which numba does not track."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or get_cache_directory()) / "numba"
    directory = root / f"{source.stem}-{xxhash.xxh3_64_hexdigest(_read_sources(source))}"
    with suppress(OSError):  # numba then uses a location of its own
        ensure_private_directory(root)
        for file in directory.glob("*/*.nb[ic]"):
            if not _is_complete_pickle(file):
                file.unlink(missing_ok=True)
    return directory


def _read_sources(source: Path) -> bytes:
    text = source.read_bytes()
    imports = (
        Path(__file__).parent / f"{name}.py" for name in KERNEL_IMPORT.findall(text.decode())
    )
    return b"".join([text, *map(_read_sources, imports)])


def _is_complete_pickle(file: Path) -> bool:
    """Parse without executing. numba's index holds two pickles, and a data file one."""
    with file.open("rb") as stream:
        try:
            for _ in range(2 if file.suffix == ".nbi" else 1):
                deque(pickletools.genops(stream), maxlen=0)
        except (ValueError, MemoryError):
            return False
    return True
