"""The description of an import, shared by the command, the Import page and the import record."""

from collections import Counter
from collections.abc import Callable, Sequence

from gazedash.formatting import format_count, format_list
from gazedash.readers.options import FIELDS
from gazedash.readers.recording import Recording
from gazedash.study import Study
from gazedash.study.counts import summarize_counts
from gazedash.tabular.text import ENCODING_NAMES


def summarize_import(
    recordings: Sequence[Recording], excluded: Counter[str], skipped_file_count: int, study: Study
) -> dict[str, str]:
    formats = Counter(recording.format_name for recording in recordings)
    events = sum((recording.excluded_events for recording in recordings), Counter[str]())
    omissions = [f"{format_count(n, 'fixation')} {reason}" for reason, n in excluded.items()]
    if events:
        counts = format_list((f"{label}: {count:,}" for label, count in events.most_common()), 6)
        omissions.append(f"{format_count(events.total(), 'row')} of other events ({counts})")
    if skipped_file_count:
        omissions.append(f"{format_count(skipped_file_count, 'file')}, listed separately")
    facts = {
        "Format": "; ".join(f"{name} ({format_count(n, 'file')})" for name, n in formats.items())
        or "A study folder",
        "Encoding": _describe_by_file(
            recordings, lambda r: "" if r.encoding == "utf_8" else ENCODING_NAMES[r.encoding]
        ),
        **summarize_counts(study),
        "Units": "\n".join(dict.fromkeys(recording.units for recording in recordings)),
        "Eye": _describe_by_file(recordings, lambda recording: recording.eye),
        "Detection": study.config.fixation_detection,
        "Left out": ", ".join(omissions) or "nothing",
    }
    return {label: text for label, text in facts.items() if text}


def format_column_mapping(recordings: Sequence[Recording]) -> str:
    pairs = (f"{f}={r.columns[f]}" for f in FIELDS for r in recordings if f in r.columns)
    return format_list(dict.fromkeys(pairs), 30)


def _describe_by_file(
    recordings: Sequence[Recording], get_value: Callable[[Recording], str]
) -> str:
    """Return the value that all files have, or else each non-empty value with its files."""
    files: dict[str, list[str]] = {}
    for recording in recordings:
        files.setdefault(get_value(recording), []).append(recording.path.name)
    if len(files) == 1:
        return next(iter(files))
    return "; ".join(
        f"{value} in {format_list(names, 4)}" for value, names in files.items() if value
    )
