"""Detect participant columns that identify participants instead of measuring them."""

import re

import numpy as np
import pandas as pd

from gazedash.study.model import Study
from gazedash.tabular.cells import normalize_header

# Each pattern matches whole words of a normalized header.
IDENTIFIER_NAME = re.compile(
    r"(^|_)(id|ids|uid|uuid|pid|identifier|ssn|mrn|nhs|matriculation|matrikel\w*|phone|telephone"
    r"|mobile|zip|zipcode|postcode|postal|dob|birthdate|birthday|date_of_birth|birth_date|email"
    r"|e_mail|name|surname|initials|(student|subject|subj|participant|patient|record|case|worker"
    r"|sona|prolific|employee|account|serial|respondent)_?(id|number|num|no|nr|code))(_\d+)?$"
    r"|^(student|subject|subj|participant|patient|respondent|code|number|no|nr|index)$"
)
MIN_ROWS_FOR_PATTERN = 5


def find_identifier_columns(study: Study) -> tuple[str, ...]:
    """Return the participant columns that could identify a participant, such as `student_number`.

    A column qualifies if it has more than two values and is named like an identifier. It also
    qualifies if nearly all its values are distinct and are text, integers of six or more digits,
    or the numbers in the participants' ids, or if they are consecutive integers.
    """
    columns = dict(study.measures.items()) | dict(study.participant_labels.items())
    return tuple(name for name, column in columns.items() if _is_identifier(name, column.dropna()))


def _is_identifier(name: str, column: pd.Series) -> bool:
    value_count = column.nunique()
    if value_count <= 2:
        return False
    is_text = isinstance(column.dtype, pd.CategoricalDtype)
    if not is_text and (column % 1 != 0).any():
        return False
    if IDENTIFIER_NAME.search(normalize_header(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))):
        return True
    if len(column) < MIN_ROWS_FOR_PATTERN or value_count < 0.9 * len(column):
        return False
    if is_text:
        return True
    if re.search(
        r"(^|_)(ms|rt|time|duration|latency|income|salary|rank)(_|$)", normalize_header(name)
    ):
        return False
    id_numbers = pd.to_numeric(column.index.astype("str").str.extract(r"(\d{1,15})")[0])
    return bool(
        column.min() >= 100_000
        or np.array_equal(id_numbers, column)
        or (value_count == len(column) >= 20 and np.ptp(column) == len(column) - 1)
    )
