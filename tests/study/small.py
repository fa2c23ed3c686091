"""A small study, and the file formats in which users save its tables."""

import csv
import io
import re
from pathlib import Path

import msgspec
import numpy as np
import openpyxl
import pandas as pd

CASES = Path(__file__).parents[1] / "cases"

FILES = {
    "fixations.csv": """participant,item,start_ms,duration_ms,x,y
007,café,0,200.5,10.25,20.1
007,café,1250,300,150.7,20
007,b,0,100,0.1,1e-3
NA,café,0,120,151,30.333333333333332
NA,b,0,80,-5.5,700
""",
    "trials.csv": """participant,item,correct,response,block,rt_ms
007,café,1,größe,one,1500.5
007,b,no,NA,one,
NA,café,TRUE,left,two,900
NA,b,,,two,800
""",
    "participants.csv": "participant,iq,group\n007,101.5,young\nNA,,old\n",
    "aois.csv": """item,aoi,role,left,top,right,bottom,shape,points
café,stem,question,0,0,100.5,100,,
café,größe,target,100.5,0,200,100,ellipse,
b,wedge,distractor,,,,,polygon,"0,0 90,0 0,50"
""",
    "study.toml": 'name = "Größe"\nscreen = [800, 600]\n',
}


def write_study(directory, **overrides):
    """`trials="..."` replaces trials.csv, and None leaves it out."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in FILES.items():
        if (text := overrides.get(Path(name).stem, text)) is not None:
            (directory / name).write_text(text, encoding="utf-8")
    return directory


def _format_rows(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def _use_decimal_commas(rows):
    return [[re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]


def _make_workbook(rows):
    file = io.BytesIO()
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Data")
    for row in [["Pilot"], [], *rows]:
        sheet.append(row)
    workbook.save(file)
    return file.getvalue()


FORMS = {
    "semicolons": lambda rows: _format_rows(rows, ";").encode(),
    "tabs": lambda rows: _format_rows(rows, "\t").encode(),
    "bars": lambda rows: _format_rows(rows, "|").encode(),
    "decimal commas": lambda rows: _format_rows(_use_decimal_commas(rows), ";").encode(),
    "quoted decimal commas": lambda rows: _format_rows(_use_decimal_commas(rows)).encode(),
    "all quoted": lambda rows: _format_rows(rows, quoting=csv.QUOTE_ALL).encode(),
    "BOM": lambda rows: _format_rows(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: _format_rows(rows, "\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": lambda rows: _format_rows(rows, lineterminator="\r\n").encode("cp1252"),
    "old Mac": lambda rows: _format_rows(rows, lineterminator="\r").encode(),
    "separate accents": lambda rows: _format_rows(rows).replace("é", "e\u0301").encode(),
    "no-break spaces": lambda rows: _format_rows(rows).replace(" ", "\xa0").encode(),
    "header as words": lambda rows: _format_rows(
        [[f" {cell.replace('_', ' ').title()} " for cell in rows[0]], *rows[1:]]
    ).encode(),
    "spaces": lambda rows: _format_rows([[f" {cell} " for cell in row] for row in rows]).encode(),
    "empty rows": lambda rows: _format_rows(
        [*rows[:2], [], ["  "], *rows[2:], [""] * len(rows[0]), []]
    ).encode(),
    "title": lambda rows: _format_rows([["Pilot, spring; item list"], [], *rows]).encode(),
    "sep line": lambda rows: ("sep=;\n" + _format_rows(rows, ";")).encode(),
    "trailing separators": lambda rows: _format_rows([[*row, ""] for row in rows]).encode(),
    "trailing in rows": lambda rows: _format_rows(
        [rows[0], *([*r, ""] for r in rows[1:])]
    ).encode(),
    "workbook": _make_workbook,
}


def rewrite(directory, form):
    for file in directory.glob("*.csv"):
        rows = list(csv.reader(io.StringIO(file.read_text(encoding="utf-8"))))
        file.write_bytes(FORMS[form](rows))
    return directory


def assert_same(a, b):
    """Assert exact equality, except for the case and spacing of column names."""
    assert (a.participant_ids, a.items, a.dropped) == (b.participant_ids, b.items, b.dropped)
    assert msgspec.to_builtins(a.config) == msgspec.to_builtins(b.config)
    assert (a.blocks.names, a.responses.names) == (b.blocks.names, b.responses.names)
    pd.testing.assert_frame_equal(a.fixations, b.fixations, check_exact=True)
    pd.testing.assert_frame_equal(a.aois, b.aois, check_exact=True, check_dtype=False)
    np.testing.assert_array_equal(
        a.participant_labels.astype(str).fillna(""), b.participant_labels.astype(str).fillna("")
    )
    assert [v.names for v in a.trial_variables.values()] == [
        v.names for v in b.trial_variables.values()
    ]
    for get_array in (
        lambda study: study.outcomes,
        lambda study: study.rt_ms,
        lambda study: study.blocks.codes,
        lambda study: study.responses.codes,
        lambda study: study.measures.to_numpy(),
    ):
        np.testing.assert_array_equal(get_array(a), get_array(b))
