"""Reduction of an export's AOI cells to one name per fixation."""

import re

import pandas as pd

from gazedash.readers.formats.spec import FormatSpec
from gazedash.readers.recording import AOI_SEPARATOR

ID_LIST = r"\[[\d, ]*\]"  # as in [ 1, 2]


def clean_aoi_labels(table: pd.DataFrame, spec: FormatSpec) -> pd.Series:
    """Return the column `aoi`, with NaN for no AOI and AOI_SEPARATOR between several names."""
    labels = table["aoi"].mask(table["aoi"].isin(spec.no_aoi_labels))
    if labels.dropna().str.fullmatch(ID_LIST).all():
        ids = {c: AOI_SEPARATOR.join(re.findall(r"\d+", c)) for c in labels.dropna().unique()}
        labels = labels.map(ids).replace("", None).astype("str")
    if delimiter := spec.aoi_prefix_delimiter:
        pairs = list(zip(table["item"], labels.fillna(""), strict=True))
        names = {pair: _remove_stimulus_prefix(*pair, delimiter) or None for pair in set(pairs)}
        labels = pd.Series([names[pair] for pair in pairs], table.index, "str")
    if delimiter := spec.aoi_delimiter:
        labels = labels.str.strip(delimiter).str.replace(delimiter, AOI_SEPARATOR).replace("", None)
    if delimiter := spec.ambiguous_aoi_delimiter:
        labels = labels.map(_split_ambiguous_labels(list(labels.dropna().unique()), delimiter))
    if "aoi_id" in table:  # two AOIs with one label, such as a word that occurs twice
        is_shared = table["aoi_id"].groupby([table["viewing"], labels]).transform("nunique") > 1
        is_shared = is_shared.groupby([table["item"], labels]).transform("any").eq(True)
        labels = labels.mask(is_shared, labels + " (" + table["aoi_id"] + ")")
    return labels.astype("str")


def merge_aoi_rows(fixations: pd.DataFrame) -> pd.DataFrame:
    """Merge the rows of a fixation that is listed once for each AOI that contains it."""
    keys = [name for name in fixations if name != "aoi"]
    rows = fixations[fixations.duplicated(keys, keep=False)]
    if "start_ms" not in keys or (rows := rows.dropna(subset="start_ms")).empty:
        return fixations
    groups = rows.groupby(keys, dropna=False)["aoi"]
    names = groups.transform(lambda cells: AOI_SEPARATOR.join(cells.dropna().unique()))
    names = names[groups.transform("nunique") > 1]
    merged = fixations.assign(aoi=names.combine_first(fixations["aoi"]))
    return merged.drop(names.index[rows.loc[names.index].duplicated(keys)])


def select_innermost_aois(items: pd.Series, labels: pd.Series) -> tuple[pd.Series, int]:
    """Of several AOIs, select the one with the fewest hits on that item.

    Also return the number of fixations that were in several.
    """
    is_nested = labels.str.contains(AOI_SEPARATOR, regex=False)
    if not is_nested.any():
        return labels, 0
    cells = pd.DataFrame({"item": items.astype("str"), "label": labels})
    counts = cells.dropna().value_counts().reset_index(name="hits")
    counts = counts.assign(aoi=counts["label"].str.split(AOI_SEPARATOR)).explode("aoi")
    counts["hits"] = counts.groupby(["item", "aoi"])["hits"].transform("sum")
    innermost = counts.sort_values(["hits", "aoi"]).drop_duplicates(["item", "label"])
    selected = cells.merge(innermost, how="left", on=["item", "label"])["aoi"]
    return selected.astype("str").set_axis(labels.index), int(is_nested.sum())


def _remove_stimulus_prefix(item: str, cell: str, delimiter: str) -> str:
    """The stimulus's own name may contain the delimiter, as `Q1 - easy` does."""
    prefix = item + delimiter
    return AOI_SEPARATOR.join(
        name.removeprefix(prefix) if name.startswith(prefix) else name.split(delimiter, 1)[-1]
        for name in cell.split(AOI_SEPARATOR)
    )


def _split_ambiguous_labels(cells: list[str], delimiter: str) -> dict[str, str]:
    """`panel-dial` is two AOIs if either also occurs alone. Otherwise it is one, as `top-left`."""
    names: set[str] = set()

    def split_label(cell: str) -> list[str]:
        for name in sorted(names, key=lambda name: (-len(name), name)):
            if cell not in names and cell.startswith(name + delimiter):
                return [name, *split_label(cell[len(name + delimiter) :])]
            if cell not in names and cell.endswith(delimiter + name):
                return [name, *split_label(cell[: -len(name + delimiter)])]
        names.add(cell)
        return [cell]

    ordered = sorted(cells, key=lambda cell: (cell.count(delimiter), cell))
    return {cell: AOI_SEPARATOR.join(filter(None, split_label(cell))) for cell in ordered}
