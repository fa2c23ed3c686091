"""The steps from files to a Draft, shared by the command and the Import page."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from gazedash import progress
from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.draft import Draft
from gazedash.readers.file_names import map_pattern_fields
from gazedash.readers.identify import FileKind, FileType, identify_file, read_export
from gazedash.readers.merge import merge_recordings
from gazedash.readers.naming import combine_viewings, describe_numbered_items, drop_copied_files
from gazedash.readers.options import ReadOptions, Size
from gazedash.readers.recording import Recording
from gazedash.readers.sources import Source, gather_sources
from gazedash.readers.stimuli import (
    build_stimulus_table,
    get_common_size,
    infer_screen,
    is_plausible_screen,
    match_images,
)
from gazedash.study import read_tables
from gazedash.study.directory import READERS, find_study_file
from gazedash.study.stimuli import find_stimuli, read_image_size
from gazedash.tabular.sheet import open_sheet

OTHER_TABLE = "is a table, but not one of the tracker's exports."


@dataclass(frozen=True)
class ImportRequest:
    paths: tuple[Path, ...]  # exports, directories or zip archives; or one study
    options: ReadOptions = field(default_factory=ReadOptions)
    screen: Size | None = None
    skipped_items: tuple[str, ...] = ()
    image_paths: tuple[Path, ...] = ()  # in addition to any images among `paths`


class Importer:
    """Builds drafts. A file is read again only if it, or an option that affects it, has changed."""

    def __init__(self, scratch_directory: Path) -> None:
        self._scratch_directory = scratch_directory  # where archives are extracted
        self._cache: dict[Path, tuple[object, Size | None, Recording]] = {}

    def build_draft(self, request: ImportRequest) -> Draft:
        sources = gather_sources(request.paths, self._scratch_directory)
        if not sources:
            raise InputError(f"{format_list(path.name for path in request.paths)} holds no files.")
        images = [s.path for s in gather_sources(request.image_paths, self._scratch_directory)]
        if not request.options.columns and (study_directory := _find_study(sources)):
            return _build_draft_from_study(study_directory, sources, request, images)

        types = {s: identify_file(s.path) for s in progress.track(sources, "Looking at the files")}
        images += _list_paths(types, FileKind.IMAGE)
        export_paths, skipped_files = _select_exports(types)
        options = map_pattern_fields(request.options)
        companion_paths = _list_paths(types, FileKind.COMPANION)
        recordings = [
            self._read_export(path, options, request.screen, companion_paths)
            for path in progress.track(export_paths, "Reading the exports")
        ]
        recordings, copies = drop_copied_files(recordings, options)
        viewings = combine_viewings(recordings, options)

        notes = [*_deduplicate_notes(recordings), *describe_numbered_items(recordings)]
        matches, _ = match_images(set(viewings["item"]), images, viewings)
        screen = request.screen or infer_screen(
            recordings, get_common_size(matches.values()), notes
        )
        merged = merge_recordings(recordings, viewings, screen, request.skipped_items)
        matches, image_notes = match_images(set(merged.viewings["item"]), images, merged.viewings)
        notes += [*merged.notes, *describe_refused_images(images), *image_notes]
        stimuli = build_stimulus_table(merged.viewings, matches, notes)
        return Draft(
            replace(merged.tables, stimuli=stimuli),
            matches,
            tuple(recordings),
            merged.all_items,
            merged.excluded,
            tuple(notes),
            skipped_files | copies,
        )

    def _read_export(
        self, path: Path, options: ReadOptions, screen: Size | None, companions: Sequence[Path]
    ) -> Recording:
        key = (path.stat().st_mtime_ns, options, companions)
        if path in self._cache:
            cached_key, cached_screen, recording = self._cache[path]
            if cached_key == key and (cached_screen == screen or not recording.detector):
                return recording
        recording = read_export(path, options, screen, companions)
        self._cache[path] = key, screen, recording
        return recording


def describe_refused_images(paths: Sequence[Path]) -> list[str]:
    names = [path.name for path in paths if not read_image_size(path)]
    if not names:
        return []
    return [f"Not used as pictures, since they are not PNG or JPEG: {format_list(names, 100)}."]


def _list_paths(types: Mapping[Source, FileType], kind: FileKind) -> list[Path]:
    return [source.path for source, file_type in types.items() if file_type.kind == kind]


def _select_exports(types: Mapping[Source, FileType]) -> tuple[list[Path], dict[Path, str]]:
    """Return the files to read, and why each other is skipped. An explicit file is always read."""
    best_kind = max(file_type.kind for file_type in types.values())
    paths, reasons = [], {}
    for source, file_type in types.items():
        kind, name = file_type.kind, source.path.name
        if kind == FileKind.UNUSABLE and source.is_explicit:
            raise InputError(file_type.reason)
        if kind >= FileKind.TABLE and (source.is_explicit or kind == best_kind):
            paths.append(source.path)
        elif kind == FileKind.SAMPLE_EXPORT:
            reasons[source.path] = f"{name} holds raw samples, and other files hold fixations."
        elif kind >= FileKind.TABLE or kind == FileKind.UNUSABLE:
            reasons[source.path] = file_type.reason or f"{name} {OTHER_TABLE}"
    if not paths:
        names = format_list((source.path.name for source in types), 4)
        message = "\n".join(list(reasons.values())[:5])
        raise InputError(message or f"{names}: no fixations here. Add the exports too.")
    return paths, reasons


def _find_study(sources: Sequence[Source]) -> Path | None:
    directories = []
    for source in sources:
        if source.path.name.lower() == "fixations.csv" and not source.is_explicit:
            directory = source.path.parent
            sheet = open_sheet(source.path, lambda keys: {"participant", "item"} <= {*keys})
            names = ("study.toml", "trials.csv", "participants.csv", "aois.csv")
            has_siblings = any(find_study_file(directory, name).exists() for name in names)
            if sheet.header.is_expected and (sheet.find("duration_ms") or has_siblings):
                directories.append(directory)
    if len(directories) > 1:
        raise InputError(
            f"There are {len(directories)} studies here "
            f"({format_list(directory.name for directory in directories)}). Import one at a time."
        )
    return directories[0] if directories else None


def _build_draft_from_study(
    study_directory: Path, sources: Sequence[Source], request: ImportRequest, images: list[Path]
) -> Draft:
    original = read_tables(study_directory)
    if request.skipped_items:
        raise InputError("These files are a study already, so delete items in its fixations.csv.")
    own_paths = {find_study_file(study_directory, f"{name}.csv") for name in READERS}
    types = {
        source: identify_file(source.path)
        for source in sources
        if source.path not in own_paths and source.path.parent != study_directory / "stimuli"
    }
    skipped_files = _check_files_beside_study(study_directory, types)
    items = set(original.fixations["item"].unique())
    own_images, _, notes = find_stimuli(study_directory.resolve(), items)
    new_images, image_notes = match_images(items, [*images, *_list_paths(types, FileKind.IMAGE)])
    matches = own_images | new_images
    screen = request.screen or original.config.screen
    if not screen and original.stimuli is None and (size := get_common_size(matches.values())):
        screen = size if is_plausible_screen(size, [original.fixations]) else None
    return Draft(
        replace(original, config=msgspec.structs.replace(original.config, screen=screen)),
        matches,
        notes=(*original.notes, *notes, *describe_refused_images(images), *image_notes),
        skipped_files=skipped_files,
        original=(study_directory, original),
    )


def _check_files_beside_study(
    study_directory: Path, types: Mapping[Source, FileType]
) -> dict[Path, str]:
    """Reject gaze data beside a study, and return the reason for each file that is not kept."""
    reasons = {}
    for source, file_type in types.items():
        path, has_gaze = source.path, file_type.kind > FileKind.TABLE
        is_archived = study_directory in path.parent.parents  # such as STUDY/raw/
        is_copied = path.parent == study_directory
        is_export = file_type.kind in (FileKind.SAMPLE_EXPORT, FileKind.FIXATION_EXPORT)
        if has_gaze and not is_archived and (is_export or not is_copied):
            raise InputError(
                f"{path.name} holds gaze data, and the other files are a saved study. Import them "
                "separately, or add the exports to the study on its Edit page, or with: "
                "gazedash import FILE... --into STUDY"
            )
        if has_gaze:
            reasons[path] = f"{path.name} holds gaze data, which is not added to the saved study."
        elif not is_copied and file_type.kind == FileKind.TABLE:
            reasons[path] = f"{path.name} {OTHER_TABLE}"
        elif not is_copied and file_type.kind != FileKind.IMAGE:
            reasons[path] = f"{path.name} is not part of the saved study."
    return reasons


def _deduplicate_notes(recordings: Sequence[Recording]) -> list[str]:
    """Return the files' notes, with one for all that differ only in names and numbers."""
    groups: dict[str, list[str]] = {}
    for recording in recordings:
        for note in recording.notes:
            key = re.sub(r"\d+|s\b", "", note.replace(recording.path.name, ""))[:30]
            groups.setdefault(key, []).append(note)
    return [
        f"{first} Likewise in {format_count(len(others), 'more file')}."
        if others and first not in others
        else first
        for first, *others in groups.values()
    ]
