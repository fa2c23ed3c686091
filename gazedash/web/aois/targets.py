"""Targets and distractors from an answer key."""

import csv
import io
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import msgspec
import numpy as np

from gazedash.formatting import format_count, format_list
from gazedash.readers.supplements.answer_key import AnswerKey, normalize_answer
from gazedash.readers.supplements.joining import format_suggestions, match_ids
from gazedash.study import Study
from gazedash.web.aois.draft import Area, Layouts

# The label that enumerates an option: the 2 of "option2", or the B of "B" and "option_B".
OPTION_NUMBER = re.compile(r"\d+$")
OPTION_LETTER = re.compile(r"(?:(?<![^\W_])[^\W\d_]|(?<=[a-z])[A-Z])$")
MAX_OPTION_SIZE_RATIO = 2  # between the bounding boxes of two options


@dataclass(frozen=True)
class TargetAssignment:
    layouts: Layouts  # of the items whose answer names one of their AOIs
    problems: list[str]
    suggestions: str  # approximate matches that the user may accept, or ""
    note: str  # names the AOIs that still have no role, or ""


def infer_answer_key(study: Study) -> AnswerKey:
    """Return the answer of each item whose correct trials all have the same response."""
    key = {}
    for item_index, item in enumerate(study.items):
        codes = np.unique(study.responses.codes[study.outcomes[:, item_index] == 1, item_index])
        if len(codes := codes[codes >= 0]) == 1 and not study.is_graded:
            key[item] = study.responses.names[codes[0]]
    return key


def format_answer_key(key: AnswerKey) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([("item", "answer"), *key.items()])
    return text.getvalue()


def assign_targets(
    layouts: Layouts, key: AnswerKey, accept_suggestions: bool, responses: Iterable[str] = ()
) -> TargetAssignment:
    """Make the AOI that an answer names the target, and the item's other options distractors.

    An AOI without a role is an option if it is some item's target, if one of `responses` names it,
    or if it is enumerated like the target and has a similar size.
    """
    item_match = match_ids("item", key, layouts)
    suggestions = dict(item_match.suggestions)
    if accept_suggestions:
        key = {suggestions.get(item, item): answer for item, answer in key.items()}
        item_match = item_match.accept_suggestions()
    targets, unmatched_answers = {}, []
    for item in item_match.matched:
        name, is_exact = _find_aoi_name(key[item], {area.name for area in layouts[item]})
        if name is not None and not is_exact:
            suggestions[key[item]] = name
        if name is not None and (is_exact or accept_suggestions):
            targets[item] = name
        else:
            unmatched_answers.append(f"{key[item]} in {item}")
    problems = [
        f"{subject} {format_count(len(names), noun)} ({format_list(names, 6)})."
        for subject, noun, names in (
            ("The study lacks the key's", "item", item_match.only_in_file),
            ("The key lacks", "item", item_match.only_in_gaze),
            ("No AOI has the name of", "answer", unmatched_answers),
        )
        if names
    ]
    option_names = {normalize_answer(name) for name in (*targets.values(), *responses)}
    new_layouts = {
        item: _assign_roles(layouts[item], target, option_names) for item, target in targets.items()
    }
    roleless = sorted({a.name for areas in new_layouts.values() for a in areas if a.role is None})
    return TargetAssignment(
        new_layouts,
        problems,
        "" if accept_suggestions else format_suggestions(suggestions),
        f"Still without a role: {format_list(roleless, 6)}." if roleless else "",
    )


def _find_aoi_name(answer: str, names: Collection[str]) -> tuple[str | None, bool]:
    """Return the one AOI that `answer` names, and whether exactly or as "B" names "option B"."""
    if answer in names:
        return answer, True
    expected = normalize_answer(answer)
    exact_matches = [name for name in names if normalize_answer(name) == expected]
    suffix_matches = [
        name for name in names if normalize_answer(re.split(r"[\W_]+", name)[-1]) == expected
    ]
    matches = (
        exact_matches
        or suffix_matches
        or list(match_ids("aoi", [answer], names).suggestions.values())
    )
    return (matches[0] if len(matches) == 1 else None), bool(exact_matches)


def _assign_roles(areas: list[Area], target_name: str, option_names: set[str]) -> list[Area]:
    target = next(area for area in areas if area.name == target_name)
    roles = {area.name: area.role for area in areas if area.role}
    for area in areas:
        is_option = normalize_answer(area.name) in option_names or _is_sibling_option(area, target)
        if roles.get(area.name) == "target" or (area.name not in roles and is_option):
            roles[area.name] = "distractor"
    roles[target_name] = "target"
    return [msgspec.structs.replace(area, role=roles.get(area.name)) for area in areas]


def _is_sibling_option(area: Area, target: Area) -> bool:
    has_same_enumeration = any(
        pattern.search(area.name)
        and pattern.search(target.name)
        and pattern.sub("", area.name) == pattern.sub("", target.name)
        for pattern in (OPTION_NUMBER, OPTION_LETTER)
    )
    smaller, larger = sorted(map(_compute_box_size, (area, target)))
    return has_same_enumeration and larger <= MAX_OPTION_SIZE_RATIO * smaller


def _compute_box_size(area: Area) -> float:
    vertices = np.reshape(area.box or area.points or (0, 0), (-1, 2))
    return float(np.ptp(vertices, axis=0).prod())
