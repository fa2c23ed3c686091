"""Decoding of text files, plain or gzip-compressed, into blocks of whole lines."""

import gzip
import io
import unicodedata
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import charset_normalizer

from gazedash import progress
from gazedash.errors import InputError

ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
GZIP_MAGIC = b"\x1f\x8b"
BLOCK_LENGTH = 8 << 20  # characters
MAX_LINE_LENGTH = 4 << 20
ENCODING_HINT = "Export or save it again as UTF-8 text."


def detect_encoding(path: Path) -> str:
    """Return the key of ENCODING_NAMES that charset-normalizer selects for the file."""
    with _open_binary(path) as file:
        # Only non-ASCII bytes distinguish the encodings, and the first may occur at any offset.
        chunks = iter(partial(file.read, 1 << 18), b"")
        sample = next((chunk for chunk in chunks if not chunk.isascii()), b"")
        sample += file.readline(MAX_LINE_LENGTH)
        sample += file.read(len(sample) % 2 if b"\0" in sample else 0)  # whole UTF-16 code units
    # The whole sample must decode. The prose heuristics, which misjudge tables, see one character.
    match = charset_normalizer.from_bytes(
        sample,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=list(ENCODING_NAMES),
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(f"{path.name} is not UTF-8, UTF-16 or Windows-1252 text. {ENCODING_HINT}")
    return match.encoding


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Open `path` with universal newlines and no BOM. Read errors raise InputError.

    `encoding` is an earlier result of `detect_encoding` for the same file.
    """
    codec = (encoding or detect_encoding(path)).replace("utf_8", "utf_8_sig")
    try:
        with _open_binary(path) as file, io.TextIOWrapper(file, codec) as stream:
            yield stream
    except UnicodeError:
        raise InputError(f"{path.name} is damaged, or mixes encodings. {ENCODING_HINT}") from None


def normalize_text(text: str) -> str:
    """Apply Unicode NFC, replace no-break spaces, and remove NUL padding."""
    return unicodedata.normalize("NFC", text.replace("\0", "").replace("\xa0", " "))


def iter_text_blocks(stream: TextIO, path: Path, length: int | None = None) -> Iterator[str]:
    """Yield the rest of `stream` in blocks of whole lines, of about `length` characters."""
    block_count = 0 if length else path.stat().st_size // BLOCK_LENGTH
    steps = progress.track(range(block_count), f"Reading {path.name}") if block_count else iter(())
    while block := stream.read(length or BLOCK_LENGTH):
        next(steps, None)
        line_end = "" if block.endswith("\n") else stream.readline(MAX_LINE_LENGTH)
        if len(line_end) == MAX_LINE_LENGTH:
            raise InputError(f"{path.name} has a line of millions of characters. {ENCODING_HINT}")
        yield normalize_text(block + line_end)
    deque(steps, maxlen=0)


def read_text(path: Path) -> str:
    with open_text(path) as stream:
        return "".join(iter_text_blocks(stream, path))


@contextmanager
def _open_binary(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            is_gzip = file.peek(2).startswith(GZIP_MAGIC)
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if is_gzip else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path.name} is a damaged gzip file ({error}). Compress it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror} ({path}).") from None
