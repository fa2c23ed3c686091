"""One visitor's import in progress: the uploads on disk, and the options set so far."""

import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from gazedash.errors import InputError
from gazedash.paths import ensure_private_directory, get_cache_directory, get_studies_directory
from gazedash.progress import Cancelled, report_progress_to
from gazedash.readers.draft import Draft
from gazedash.readers.importer import Importer, ImportRequest
from gazedash.readers.options import ImportQuestion, ReadOptions, Size
from gazedash.readers.sources import gather_sources
from gazedash.readers.supplements.files import (
    JoinReport,
    SupplementaryFile,
    SupplementKind,
    add_supplementary_files,
)
from gazedash.readers.supplements.joining import IdMatch
from gazedash.readers.updates.gaze import read_new_exports
from gazedash.readers.updates.plan import Update, UpdatePlan, plan_update
from gazedash.results.validation import validate_settings
from gazedash.study import Study

SESSION = "import-session"  # the id of the store that holds the token
TOKEN = re.compile(r"[0-9a-f]{32}")
SUPPLEMENT_KINDS = get_args(SupplementKind)
CATEGORIES = ("exports", "images", *SUPPLEMENT_KINDS)  # of uploads
SESSION_TIMEOUT_S = 24 * 3600
ROOT_PREFIX = "gazedash-import-"


@dataclass
class ImportState:
    """The result of the uploads and options: a draft, an error, or neither before any upload."""

    draft: Draft | None = None
    reports: list[JoinReport] = field(default_factory=list)
    error: InputError | None = None
    is_cancelled: bool = False
    # On the Edit page, where `draft` and `error` concern only the new exports.
    plan: UpdatePlan | None = None
    update_error: InputError | None = None

    @property
    def has_failed(self) -> bool:
        return self.error is not None and not isinstance(self.error, ImportQuestion)


class Session:
    def __init__(self, token: str, directory: Path) -> None:
        self.token, self._directory = token, directory
        self.last_access = time.monotonic()
        self.progress: tuple[str, int, int] = ("", 0, 0)
        self.is_new = True  # until the first upload or callback
        self.study: Study | None = None  # the saved study that the Edit page changes
        self.notice = ""  # the outcome of the last save or undo
        self._lock, self._cancel_event = threading.Lock(), threading.Event()
        self.clear()

    def clear(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)
        self.options = ReadOptions()
        self.screen: Size | None = None
        self.skipped_items: tuple[str, ...] = ()
        self.supplements: dict[Path, SupplementaryFile] = {}  # those with non-default options
        self.reused_files: dict[Path, Path] = {}  # skipped exports, and their supplementary copies
        self.declined_matches: set[tuple[Path, str]] = set()  # supplementary files and id fields
        self.update = Update()  # the Edit page's choices, without the uploads and the screen
        self.preview_trial = self.preview_trace = 0
        self.preview_threshold: float | None = None
        self.state = ImportState()
        self._importer = Importer(self._directory / "extracted")
        self._state_key: object = None

    def get_upload_directory(self, category: str) -> Path:
        # Two levels deep, so that a search for an export's companion files stays in this session.
        return self._directory / category / "uploads" / "upload"

    def list_uploads(self, category: str) -> list[Path]:
        """Return the uploaded files, without the hidden ones of uploads in progress."""
        directory = self.get_upload_directory(category)
        paths = sorted(path for path in directory.rglob("*") if path.is_file())
        return [p for p in paths if not any(n[0] == "." for n in p.relative_to(directory).parts)]

    def get_upload_name(self, category: str, path: Path) -> str:
        return path.relative_to(self.get_upload_directory(category)).as_posix()

    @property
    def has_changes(self) -> bool:
        """Whether leaving the page would abandon an upload or a choice."""
        has_choices = self.study is not None and (self.update != Update() or bool(self.screen))
        return has_choices or any(map(self.list_uploads, CATEGORIES))

    def list_unanswered_matches(self, report: JoinReport) -> list[IdMatch]:
        path = report.file.path
        return [m for m in report.pending_matches if (path, m.field) not in self.declined_matches]

    def get_supplement(self, path: Path, kind: Any) -> SupplementaryFile:
        return self.supplements.get(path) or SupplementaryFile(path, kind)

    def redact(self, text: str) -> str:
        """Remove the local directories of uploads and of saved studies from `text`."""
        upload_directories = map(self.get_upload_directory, CATEGORIES)
        for directory in (*upload_directories, self._directory, get_studies_directory()):
            text = text.replace(f"{directory}{os.sep}", "")
        return text

    @contextmanager
    def lock_for_request(self) -> Iterator[None]:
        """Serialize requests, and expose their progress so that the page can cancel them."""

        def record_progress(label: str, completed: int, total: int) -> None:
            self.progress = label, completed, total
            if self._cancel_event.is_set():
                raise Cancelled

        with self._lock, report_progress_to(record_progress):
            self._cancel_event.clear()
            self.progress = ("", 0, 0)
            yield

    def cancel(self) -> None:
        self._cancel_event.set()

    def refresh(self) -> None:
        """Update `state` if the uploads or the options have changed."""
        uploads = {category: self.list_uploads(category) for category in CATEGORIES}
        files = [self.get_supplement(p, kind) for kind in SUPPLEMENT_KINDS for p in uploads[kind]]
        request = ImportRequest(
            (self.get_upload_directory("exports"),),
            self.options,
            self.screen,
            self.skipped_items,
            (self.get_upload_directory("images"),) if uploads["images"] else (),
        )
        versions = [(p, p.stat().st_mtime_ns) for paths in uploads.values() for p in paths]
        # The registry returns another Study whenever the files have changed.
        state_key = request, files, versions, self.update, self.study
        if state_key == self._state_key:
            return
        self.state, self._state_key = ImportState(), None
        try:
            (self._directory / "extracted").mkdir(parents=True, exist_ok=True)
            if self.study and self.has_changes:
                self.state = self._build_update_state(self.study, request, files)
            elif uploads["exports"]:
                self.state = self._build_state(request, files)
        except InputError as error:
            self.state = ImportState(reports=list(map(JoinReport, files)), error=error)
        except Cancelled:
            self._cancel_event.clear()
            self.state = ImportState(error=InputError("Reading was cancelled."), is_cancelled=True)
            return
        self._state_key = state_key

    def _build_state(self, request: ImportRequest, files: list[SupplementaryFile]) -> ImportState:
        draft, reports = add_supplementary_files(self._importer.build_draft(request), files)
        return ImportState(self._finish_draft(draft), reports)

    def _build_update_state(
        self, study: Study, request: ImportRequest, files: list[SupplementaryFile]
    ) -> ImportState:
        directory, draft = self.get_study_directory(), None
        if self.list_uploads("exports"):
            request = replace(request, screen=self.screen or study.gaze.screen)
            draft = self._finish_draft(read_new_exports(self._importer, request, directory))
        try:
            images = gather_sources(request.image_paths, self._directory / "extracted")
            update = replace(
                self.update,
                exports=draft,
                supplements=tuple(files),
                image_paths=tuple(source.path for source in images),
                screen=self.screen,
            )
            plan = plan_update(directory, update, self._directory)
            validate_settings(plan.study, {})
        except InputError as error:
            return ImportState(draft, list(map(JoinReport, files)), update_error=error)
        return ImportState(draft, plan.reports, plan=plan)

    def get_study_directory(self) -> Path:
        if not (self.study and self.study.directory):
            raise InputError("No saved study is open on this page.")
        return self.study.directory

    def _finish_draft(self, draft: Draft) -> Draft:
        """Validate the tables, and omit the skipped files that serve as supplementary files."""
        reused_paths = {path for path, copy in self.reused_files.items() if copy.exists()}
        skipped = {p: reason for p, reason in draft.skipped_files.items() if p not in reused_paths}
        draft = replace(draft, skipped_files=skipped)
        draft.study  # noqa: B018
        return draft


class SessionStore:
    """Sessions by token. Uploads are private, and are deleted on save, timeout or exit."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()
        self._root: tempfile.TemporaryDirectory[str] | None = None

    def get(self, token: object) -> Session:
        if not isinstance(token, str) or not TOKEN.fullmatch(token):
            raise InputError("This import is not known. Reload the page.")
        with self._lock:
            for session in list(self._sessions.values()):
                if time.monotonic() - session.last_access > SESSION_TIMEOUT_S:
                    self._sessions.pop(session.token).clear()
            self._root = self._root or _create_root()
            root = ensure_private_directory(
                Path(self._root.name)
            )  # the cache may have been removed
            os.utime(root)
            if token not in self._sessions:
                self._sessions[token] = Session(token, root / token)
            self._sessions[token].last_access = time.monotonic()
            return self._sessions[token]


def _create_root() -> tempfile.TemporaryDirectory[str]:
    """Create this server's directory, and delete the expired ones of servers that were killed."""
    uploads_directory = ensure_private_directory(get_cache_directory() / "uploads")
    for directory in uploads_directory.glob(f"{ROOT_PREFIX}*"):
        if time.time() - directory.stat().st_mtime > SESSION_TIMEOUT_S:
            shutil.rmtree(directory, ignore_errors=True)
    return tempfile.TemporaryDirectory(
        prefix=ROOT_PREFIX, dir=uploads_directory, ignore_cleanup_errors=True
    )
