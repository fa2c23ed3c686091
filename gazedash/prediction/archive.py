"""The model file: a zip archive of JSON and .npy members, described in docs/predicting.md.

The file names no type. The reader's annotations decide what is constructed, so the types that are
reachable from `record_type` are the only ones that a file can produce.
"""

import hashlib
import io
import math
import zipfile
import zlib
from collections.abc import Mapping
from typing import IO, Any, TypeVar

import msgspec
import numpy as np

from gazedash.errors import InputError
from gazedash.prediction.metadata import MAX_MODEL_BYTES

R = TypeVar("R")

FORMAT_NAME, FORMAT_VERSION = "gazedash model", 1
HEADER_MEMBER, RECORD_MEMBER = "format.json", "model.json"
MAX_MEMBERS = 100_000
ARRAY_KINDS = "biuf"  # of numpy dtypes: booleans, integers and floats
# What zipfile, zlib, numpy and msgspec raise for corrupt bytes.
DECODING_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError),
    *(EOFError, KeyError, OSError, RuntimeError, ValueError),
)


class Header(msgspec.Struct):
    """`format` and `version` keep their meaning in every version."""

    format: str = ""
    version: int = 0
    sha256: str = ""


def encode_archive(record: object) -> bytes:
    """Return the file that holds `record`. Equal records give equal bytes."""
    array_names: dict[bytes, str] = {}

    def encode_array(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in ARRAY_KINDS:
            raise TypeError(f"A model file cannot hold a {type(value).__name__}.")
        buffer = io.BytesIO()
        np.lib.format.write_array(buffer, np.asarray(value, order="C"), (1, 0), allow_pickle=False)
        return array_names.setdefault(buffer.getvalue(), f"arrays/{len(array_names)}.npy")

    tree = _format_non_finite(msgspec.to_builtins(record, enc_hook=encode_array))
    members = {RECORD_MEMBER: msgspec.json.format(msgspec.json.encode(tree), indent=1)}
    members |= {name: data for data, name in array_names.items()}
    header = Header(FORMAT_NAME, FORMAT_VERSION, _hash_members(members))
    members = {HEADER_MEMBER: msgspec.json.encode(header), **members}
    _check_size("The model", sum(map(len, members.values())), len(members))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def decode_archive(file: IO[bytes], file_name: str, record_type: type[R]) -> R:
    """Return the record in `file`, or raise InputError with `file_name` in its message."""
    _check_size(file_name, file.seek(0, io.SEEK_END), 0)
    try:
        members = _read_members(file, file_name)
        return msgspec.json.decode(
            members[RECORD_MEMBER],
            type=record_type,
            strict=False,  # accepts "inf" for a float
            dec_hook=lambda _type, name: _decode_array(members[str(name)]),
        )
    except InputError:
        raise
    except DECODING_ERRORS as error:
        raise InputError(
            f"{file_name} is damaged ({error}). Copy it again, or fit the model again."
        ) from None


def _read_members(file: IO[bytes], file_name: str) -> dict[str, bytes]:
    foreign = InputError(f"{file_name} is not a gazedash model. Make one with `gazedash fit`.")
    file.seek(0)
    if file.read(2) != b"PK":
        raise foreign
    with zipfile.ZipFile(file) as archive:
        entries = {entry.filename: entry for entry in archive.infolist()}
        if HEADER_MEMBER not in entries:
            raise foreign
        _check_size(file_name, sum(entry.file_size for entry in entries.values()), len(entries))
        header = msgspec.json.decode(_read_member(archive, entries.pop(HEADER_MEMBER)), type=Header)
        if header.format != FORMAT_NAME or header.version < 1:
            raise foreign
        if header.version > FORMAT_VERSION:
            raise InputError(
                f"{file_name} has model format {header.version}, and this gazedash reads formats "
                f"up to {FORMAT_VERSION}. Upgrade gazedash."
            )
        members = {name: _read_member(archive, entry) for name, entry in entries.items()}
    if _hash_members(members) != header.sha256:
        raise ValueError("its contents do not match their checksum")
    return members


def _read_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Decompress at most the declared size, which `_check_size` has bounded."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"unsupported compression method {entry.compress_type}")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _check_size(name: str, byte_count: int, member_count: int) -> None:
    if byte_count > MAX_MODEL_BYTES or member_count > MAX_MEMBERS:
        raise InputError(
            f"{name} is too large: a model file holds at most {MAX_MODEL_BYTES // 2**20} MiB, "
            f"uncompressed, in at most {MAX_MEMBERS:,} members."
        )


def _hash_members(members: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(members[name])
    return digest.hexdigest()


def _decode_array(data: bytes) -> np.ndarray:
    """Not `np.load`, which allocates the shape in the header before it reads any data."""
    buffer = io.BytesIO(data)
    np.lib.format.read_magic(buffer)
    shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(buffer)
    if dtype.kind not in ARRAY_KINDS or is_fortran_order:
        raise ValueError(f"an array must be numeric and in C order; got dtype {dtype}")
    array = np.frombuffer(data, dtype, offset=buffer.tell()).reshape(shape)
    return array.astype(dtype.newbyteorder("="))


def _format_non_finite(value: Any) -> Any:
    """Replace the floats that JSON lacks with "inf", "-inf" and "nan"."""
    if isinstance(value, dict):
        return {key: _format_non_finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_format_non_finite(entry) for entry in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
