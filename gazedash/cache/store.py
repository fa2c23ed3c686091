"""The disk cache. It is disposable: a damaged or missing entry is computed again."""

import errno
import logging
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import diskcache
import xxhash

from gazedash.errors import UserError
from gazedash.paths import ensure_private_directory, get_cache_directory

T = TypeVar("T")

SIZE_LIMIT = 4 * 2**30
CHECKSUM_BYTES = 8
LOCK_TIMEOUT_S = 60
# The only files that diskcache writes. The directory may hold a user's files too.
DATABASE_FILES = tuple(
    diskcache.core.DBNAME + suffix for suffix in ("", "-wal", "-shm", "-journal")
)
VALUE_FILE_PATTERN = "/".join("[0-9a-f]" * length for length in (2, 2, 28)) + ".val"
CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

logger = logging.getLogger(__name__)


class _BytesOnlyDisk(diskcache.Disk):
    """Treats an entry that is marked as a pickle as a miss, where diskcache would unpickle it."""

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode == diskcache.core.MODE_PICKLE:
            return None
        return super().fetch(mode, filename, value, read)


class Store:
    """Bytes by key, safe to share between threads and processes."""

    def __init__(self, directory: Path, size_limit: int = SIZE_LIMIT) -> None:
        self.directory = directory
        self.size_limit = size_limit
        self._cache: diskcache.Cache | None = None
        self._lock = threading.Lock()

    def get(self, key: str) -> memoryview | None:
        entry = self._execute(lambda cache: cache.get(key))
        if not isinstance(entry, bytes):
            return None
        data = memoryview(entry)[CHECKSUM_BYTES:]
        if xxhash.xxh3_64_digest(data) != entry[:CHECKSUM_BYTES]:
            logger.warning("The cache entry %s fails its checksum, and is computed again.", key)
            return None
        return data

    def put(self, key: str, data: bytes) -> None:
        self._execute(lambda cache: cache.set(key, xxhash.xxh3_64_digest(data) + data))
        logger.debug("Stored %s (%d bytes).", key, len(data))

    def get_size(self) -> int:
        return self._execute(lambda cache: cache.volume())

    def clear(self) -> None:
        """Delete the cache's own files, and nothing else in its directory."""
        with self._lock:
            if self._cache is not None:
                self._cache.close()
            self._cache = None
            for name in DATABASE_FILES:
                (self.directory / name).unlink(missing_ok=True)
            for file in list(self.directory.glob(VALUE_FILE_PATTERN)):
                file.unlink(missing_ok=True)
                with suppress(OSError):  # not empty
                    file.parent.rmdir()
                    file.parent.parent.rmdir()

    def _open(self) -> diskcache.Cache:
        with self._lock:
            if self._cache is None or not (self.directory / diskcache.core.DBNAME).exists():
                self._cache = diskcache.Cache(
                    ensure_private_directory(self.directory),
                    timeout=LOCK_TIMEOUT_S,
                    disk=_BytesOnlyDisk,
                    size_limit=self.size_limit,
                )
            return self._cache

    def _execute(self, action: Callable[[diskcache.Cache], T], may_rebuild: bool = True) -> T:
        try:
            return action(self._open())
        except (sqlite3.DatabaseError, OSError, diskcache.Timeout) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended bits
            if may_rebuild and code in CORRUPTION_CODES:
                logger.warning("The cache database is damaged (%s), and is rebuilt.", error)
                self.clear()
                return self._execute(action, may_rebuild=False)
            problem = _describe_error(error, code)
            raise UserError(
                f"The cache in {self.directory} cannot be written: {problem}, or set "
                "GAZEDASH_CACHE to another directory."
            ) from error


def _describe_error(error: Exception, code: int) -> str:
    if isinstance(error, diskcache.Timeout) or code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return "another process has locked it. Try again when that has finished"
    if code == sqlite3.SQLITE_FULL or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
        return "its disk is full. Free some space, run `gazedash cache clear`"
    return f"{error}. Check its permissions"


_get_store = cache(Store)


def get_default_store() -> Store:
    return _get_store(get_cache_directory() / "results")
