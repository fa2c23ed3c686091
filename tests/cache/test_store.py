import errno
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass

import diskcache
import numpy as np
import pytest

from gazedash.arrays import Floats
from gazedash.cache import Store, codec, make_content_key
from gazedash.errors import UserError

LARGE = bytes(range(256)) * 1000  # past the size at which diskcache moves a value into a file


@dataclass(frozen=True, eq=False)
class Sample:
    values: Floats
    names: tuple[str, ...]
    p: float | None


def test_codec_round_trip():
    values = np.array([[0.1, np.nan], [1 / 3, -np.inf]]).T
    decoded = codec.decode(codec.encode(Sample(values, ("007", "NA"), np.float64(0.25))), Sample)
    np.testing.assert_array_equal(decoded.values, values)
    assert (decoded.names, decoded.p) == (("007", "NA"), 0.25)


def test_keys_follow_content_not_identity():
    def make_key(*arguments):
        return make_content_key(sum, *arguments)

    ones = np.ones((2, 3))
    assert make_key(Sample(ones, ("a",), None)) == make_key(Sample(ones.copy(), ("a",), None))
    others = [ones, ones.T, ones.astype(int), ones + 1e-15, 1, "1", (1,), None, ("a", "b"), "ab"]
    assert len({make_key(other) for other in others}) == len(others)
    assert make_key(1) != make_content_key(max, 1)


def test_keys_change_with_the_algorithms(monkeypatch):
    before = make_content_key(sum, 1)
    monkeypatch.setattr("gazedash.cache.keys.compute_algorithm_version", lambda: "another")
    assert make_content_key(sum, 1) != before


def test_checksum_mismatch_is_a_miss(tmp_path):
    store = Store(tmp_path)
    store.put("key", LARGE)
    assert store.get("key") == LARGE
    (file,) = tmp_path.rglob("*.val")
    file.write_bytes(file.read_bytes()[:-1] + b"!")
    assert store.get("key") is None


@pytest.mark.parametrize("damage", ["garbage", "truncated", "deleted"])
def test_corrupt_database_is_rebuilt(tmp_path, damage):
    directory = tmp_path / "cache"
    first = Store(directory)
    first.put("key", LARGE)
    first._open().close()
    database = directory / "cache.db"
    if damage == "deleted":
        shutil.rmtree(directory)
    else:
        database.write_bytes(b"x" * 9000 if damage == "garbage" else database.read_bytes()[:5000])
    for store in (Store(directory), first):
        assert store.get("absent") is None
        store.put("key", LARGE)
        assert store.get("key") == LARGE


def test_pickle_entry_is_not_loaded(tmp_path):
    marker = tmp_path / "ran"

    class Planted:
        def __reduce__(self):
            return marker.touch, ()

    with diskcache.Cache(tmp_path / "cache") as cache:
        cache["key"] = Planted()
    assert Store(tmp_path / "cache").get("key") is None
    assert not marker.exists()


def test_the_size_limit_evicts_the_oldest(tmp_path):
    store = Store(tmp_path, size_limit=20 * len(LARGE))
    for number in range(60):
        store.put(str(number), LARGE)
    assert store.get_size() <= 21 * len(LARGE)
    assert store.get("0") is None
    assert store.get("59") == LARGE


def test_full_database_raises_and_keeps_entries(tmp_path):
    store = Store(tmp_path)
    store.put("kept", b"kept")
    store._open()._sql("PRAGMA max_page_count = 1")  # SQLite now fails as on a full disk
    with pytest.raises(UserError, match=r"disk is full.*gazedash cache clear") as caught:
        store.put("key", b"x" * 30_000)
    assert isinstance(caught.value.__cause__, sqlite3.OperationalError)
    assert store.get("kept") == b"kept"


def test_full_disk_raises_user_error(tmp_path, monkeypatch):
    def raise_disk_full(*_arguments, **_options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(diskcache.Disk, "_write", raise_disk_full)
    with pytest.raises(UserError, match="disk is full"):
        Store(tmp_path).put("key", LARGE)


@pytest.mark.parametrize("trigger", ["clear", "corruption"])
def test_only_own_files_are_deleted(tmp_path, trigger):
    user_files = [tmp_path / name for name in ("fits.csv", "ab/notes.val", "ab/cd/thesis.val")]
    for file in user_files:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    store = Store(tmp_path)
    store.put("key", LARGE)
    if trigger == "clear":
        store.clear()
    else:
        store._open().close()
        (tmp_path / "cache.db").write_bytes(b"x" * 9000)
    assert Store(tmp_path).get("key") is None
    assert [file.read_text() for file in user_files] == ["mine"] * 3
    assert set(tmp_path.rglob("*.val")) == set(user_files[1:])


def test_locked_database_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("gazedash.cache.store.LOCK_TIMEOUT_S", 0.05)
    store = Store(tmp_path)
    store.put("kept", LARGE)
    with closing(sqlite3.connect(tmp_path / "cache.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(UserError, match="locked"):
            store.put("key", b"x")
    assert store.get("kept") == LARGE


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_directory_is_private(tmp_path):
    (tmp_path / "results").mkdir(mode=0o755)
    Store(tmp_path / "results").put("key", LARGE)
    assert (tmp_path / "results").stat().st_mode & 0o777 == 0o700
