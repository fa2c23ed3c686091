import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazedash.errors import InputError
from gazedash.tabular import text
from gazedash.tabular.sheet import open_sheet


@pytest.fixture(scope="module")
def open_content(tmp_path_factory):
    path = tmp_path_factory.mktemp("sheets") / "t.csv"

    def open_bytes(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_sheet(path)

    return open_bytes


def read_numbers(sheet):
    return sheet.parse_numbers(sheet.read()).to_numpy().tolist()


def test_cells_are_text_indexed_by_row(open_content):
    cells = open_content('Pilot\n\nid,note\n007,"a, b"\n\nNA,\n').read()
    assert cells["id"].to_dict() == {4: "007", 6: "NA"}
    assert cells["note"].dropna().tolist() == ["a, b"]


def test_space_before_quoted_cell(open_content):
    assert open_content('id, note\n1, "a, ""b"""\n').read()["note"].item() == 'a, "b"'


def test_multiline_cells_across_blocks(open_content, monkeypatch):
    content = "id,note\n" + "".join(f'{n},"one\ntwo"\n{n}b\n' for n in range(20))
    expected = open_content(content).read()
    monkeypatch.setattr(text, "BLOCK_LENGTH", 7)
    pd.testing.assert_frame_equal(open_content(content).read(), expected)
    assert len(expected) == 40


def test_late_non_ascii_sets_encoding(open_content):
    content = "id,note\n" + "1,plain\n" * 100_000 + "2,größe\n"
    for encoding in ("utf-8", "cp1252"):
        assert open_content(content.encode(encoding)).read()["note"].iloc[-1] == "größe"


@pytest.mark.parametrize(
    "name", ["Бево Сонесу", "儿癌练馆", "👨‍💻 ✅", "54 ℃, 61 µm", "上ਊ", "−20", "氟胺掂溉", "Übung"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_non_latin_scripts(open_content, name, encoding):
    assert open_content(f"id\tnote\n1\t{name}\n".encode(encoding)).read()["note"].item() == name


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_numbers_round_trip(open_content, values):
    for mark in ".,":
        rows = "".join(f"{value!r};0.5\n".replace(".", mark) for value in values)
        assert [row[0] for row in read_numbers(open_content(f"a;b\n{rows}"))] == values


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\tb\n1,234\t0,5\n", [[1.234, 0.5]]),
        ("a;b\n1,234;7\n", [[1.234, 7]]),
        ("a,b\n1.234,−7\n", [[1.234, -7]]),
        ("a;b\n1.250;0.5\n980;1\n", [[1.25, 0.5], [980, 1]]),
        ("a,b\n1.125,5\n980,1\n", [[1.125, 5], [980, 1]]),
        ("a,b\n85%,1\n72.5 %,2\n", [[85, 1], [72.5, 2]]),
        ("a b c\n1 2,5 3\n", [[1, 2.5, 3]]),
        ("  a    b\n  1   20 \n 10    2\n", [[1, 20], [10, 2]]),
        ("a,b\nn/a,.\n", [[np.nan, np.nan]]),
    ],
)
def test_number_disambiguation(open_content, content, expected):
    np.testing.assert_array_equal(read_numbers(open_content(content)), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n"1,234",0.5\n', "row 2, column a: '1,234' is ambiguous"),
        ("a\tb\n1,234\t7\n", "row 2, column a: '1,234' is ambiguous"),
        ("a;b\n0,5;12\n0,5;1.234\n", "row 3, column b: '1.234' is ambiguous"),
        ("a;b\n980;1\n1.255;2\n", "row 3, column a: '1.255' is ambiguous"),
        ("a\tb\n980\t1\n1.255\t2\n", "row 3, column a: '1.255' is ambiguous"),
        ("a,b\n980,1\n1.250,2\n", "row 3, column a: '1.250' is ambiguous"),
        ("a,b\n85%,1\n0.9,2\n", "row 2, column a: '85%' is not a number"),
        ("a,b\n1,2\n3,4 ms\n", "row 3, column b: '4 ms' is not a number"),
        ("a,b\n1,inf\n", "row 2, column b: 'inf' is infinite"),
        ("a,b\n1,2\n3,5,4,5\n", "row 3 has more cells than the header's 2.*decimal comma"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "row 2 has more cells"),
        ('a,b\n1,2\n3,"4\n5,6\n7,8\n', "row 3: a quotation mark"),
        ("", "t.csv is empty"),
        ("a,b\n,\n", "a header but no rows"),
        ("a,b\n1,2\n".encode("utf-16")[:-1], "save it as CSV"),
        (b"PK\x03\x04 not a workbook", "cannot be read as an Excel"),
    ],
)
def test_invalid_file_messages(open_content, content, message):
    with pytest.raises(InputError, match=message):
        read_numbers(open_content(content))


def test_duplicate_column_raises_on_lookup(open_content):
    sheet = open_content("x,X ,y\n1,2,3\n")
    assert sheet.require("y") == "y"
    with pytest.raises(InputError, match="2 columns are called x"):
        open_content("x,x,y\n1,2,3\n").require("x")


def test_row_limit(open_content, monkeypatch):
    monkeypatch.setattr("gazedash.tabular.sheet.MAX_ROWS", 5)
    with pytest.raises(InputError, match="over 5 rows"):
        open_content("a,b\n" + "1,2\n" * 9).read()


def test_spss_ids_and_missing_codes(tmp_path):
    table = pd.DataFrame({"id": [7.0, 8.0], "iq": [0.1 + 0.2, -99.0]})
    pyreadstat.write_sav(table, tmp_path / "t.dat", missing_ranges={"iq": [-99.0]})
    sheet = open_sheet(tmp_path / "t.dat")
    assert sheet.read()["id"].tolist() == ["7", "8"]
    np.testing.assert_array_equal(read_numbers(sheet), [[7, 0.1 + 0.2], [8, np.nan]])
