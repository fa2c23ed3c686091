"""The model file. The files in format_1/ are never regenerated: every release must open them."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gazedash import InputError, load_model
from gazedash.prediction import archive
from gazedash.prediction.metadata import MODEL_NAMES
from gazedash.prediction.model import decode_model

FORMAT_1 = Path(__file__).parent / "format_1"
MODEL_FILE = FORMAT_1 / "successor.gazemodel"


def rewrite_model(changes, header=None, update_checksum=True):
    """Return MODEL_FILE's bytes, with `changes` to its members and `header` to format.json."""
    with zipfile.ZipFile(MODEL_FILE) as source:
        members = {name: source.read(name) for name in source.namelist()} | changes
    fields = json.loads(members.pop("format.json")) | (header or {})
    if update_checksum:
        fields["sha256"] = hashlib.sha256(b"".join(map(members.get, sorted(members)))).hexdigest()
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target:
        for name, data in (members | {"format.json": json.dumps(fields)}).items():
            target.writestr(name, data)
    return file.getvalue()


@pytest.mark.filterwarnings("ignore::gazedash.DataQualityWarning")
@pytest.mark.parametrize("name", MODEL_NAMES)
def test_format_1_predicts_as_when_it_was_written(name):
    table = load_model(FORMAT_1 / f"{name}.gazemodel").predict(FORMAT_1 / "simulated_study")
    expected = pd.read_csv(FORMAT_1 / "expected.csv").query("model == @name")
    for column in ("predicted", "low", "high"):
        assert table[column].tolist() == pytest.approx(expected[column].tolist(), abs=1e-6)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_writer_produces_format_1(name):
    """A change of a stored field fails here. It needs a new version, and a reader for this one."""
    file = FORMAT_1 / f"{name}.gazemodel"
    written = io.BytesIO(archive.encode_archive(load_model(file)))
    with zipfile.ZipFile(file) as expected, zipfile.ZipFile(written) as actual:
        assert json.loads(actual.read("model.json")) == json.loads(expected.read("model.json"))


def test_foreign_file_is_rejected(tmp_path):
    np.savez(tmp_path / "arrays.npz", values=np.ones(3))
    for data in (b"", b"participant,item\n", (tmp_path / "arrays.npz").read_bytes()):
        with pytest.raises(InputError, match="upload is not a gazedash model"):
            decode_model(data, "upload")
    with pytest.raises(InputError, match="cannot be read"):
        load_model(tmp_path / "absent")


def test_newer_format_is_rejected():
    with pytest.raises(InputError, match=r"format 2.*Upgrade gazedash"):
        decode_model(rewrite_model({"model.json": b"[]"}, {"version": 2}), "upload")


def test_damaged_file_is_rejected():
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object), allow_pickle=True)
    with zipfile.ZipFile(MODEL_FILE) as source:
        edited = source.read("model.json").replace(b'"ability"', b'"agility"')
    for data in (
        MODEL_FILE.read_bytes()[:-40],
        rewrite_model({"model.json": edited}, update_checksum=False),
        rewrite_model({"model.json": b"{}"}),
        rewrite_model({"arrays/0.npy": pickled.getvalue()}),
    ):
        with pytest.raises(InputError, match="upload is damaged"):
            decode_model(data, "upload")


def test_corrupt_byte_is_detected_or_harmless():
    original = MODEL_FILE.read_bytes()
    expected = archive.encode_archive(load_model(MODEL_FILE))
    for index in range(0, len(original), 7):
        data = bytearray(original)
        data[index] ^= 0x55
        try:
            model = decode_model(bytes(data), "upload")
        except InputError:
            continue
        assert archive.encode_archive(model) == expected


def test_oversized_file_is_rejected_before_decompression(monkeypatch):
    monkeypatch.setattr(archive, "MAX_MODEL_BYTES", 2**20)
    monkeypatch.setattr(archive, "_read_member", lambda *_: pytest.fail("a member was read"))
    for data in (bytes(2**20 + 1), rewrite_model({"padding": bytes(2**20)})):
        with pytest.raises(InputError, match="too large"):
            decode_model(data, "upload")
