"""Results to bytes and back. No pickle, so a planted cache entry cannot run code."""

import io
from typing import Any

import msgspec
import numpy as np


def encode(result: Any) -> bytes:
    """Encode a frozen dataclass of arrays, numbers, text, tuples and dicts."""
    return msgspec.msgpack.encode(result, enc_hook=_encode_array)


def decode(data: bytes | memoryview, result_type: Any) -> Any:
    return msgspec.msgpack.decode(data, type=result_type, dec_hook=_decode_array)


def _encode_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"A {type(value).__name__} cannot be cached.")
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return buffer.getbuffer()


def _decode_array(_type: type, data: bytes) -> np.ndarray:
    return np.load(io.BytesIO(data), allow_pickle=False)
