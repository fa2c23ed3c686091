"""Step 1: the tracker's files."""

from collections.abc import Callable
from typing import Any

from dash import html
from dash.development.base_component import Component

from gazedash.formatting import format_count
from gazedash.readers.draft import Draft
from gazedash.readers.importer import OTHER_TABLE
from gazedash.web.importing.session import Session
from gazedash.web.importing.widgets import (
    FILES_STEP,
    make_button,
    make_drop_zone,
    make_file_list,
    make_list,
    make_message,
    make_step,
)

SUPPORTED_FORMATS = (
    "EyeLink (.asc or Data Viewer), Tobii Pro Lab and Studio, SMI, Gazepoint, Pupil Core and "
    "Cloud, OGAMA, iMotions, any table of fixations or raw samples, or a zipped study. "
    "Nothing leaves the computer that gazedash runs on."
)
SUPPLEMENT_LABELS = {"outcomes": "outcomes", "measures": "measures", "key": "the answer key"}


def render_files_step(session: Session, redact: Callable[[str], str]) -> Component:
    paths, draft = session.list_uploads("exports"), session.state.draft
    title = "Add participants" if session.study else FILES_STEP
    if not paths:
        description = "" if session.study else SUPPORTED_FORMATS
        zone = make_drop_zone("exports", "Drop your eye tracker's files here", description, True)
        class_name = "import-started" if session.study else "import-empty"
        return make_step(title, html.Div(zone, className=class_name))
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    remove = make_button("Remove all", "remove", "exports", class_name="link")
    names = [session.get_upload_name("exports", path) for path in paths]
    children = [
        make_drop_zone("exports", "Drop more files here", "", accepts_directories=True),
        html.P(
            [
                f"{format_count(len(paths), 'file')}, {megabytes:,.1f} MB ",
                remove if paths[1:] else "",
            ],
            className="import-files",
        ),
        make_file_list("exports", dict.fromkeys(names, "")),
        _render_skipped_files(draft, redact) if draft else None,
    ]
    return make_step(title, html.Div(children, className="import-started"))


def _render_skipped_files(draft: Draft, redact: Callable[[str], str]) -> Component | None:
    lines: list[Any] = []
    offered_names = set()  # buttons are identified by the file's name
    for path, reason in draft.skipped_files.items():
        if not reason.endswith(OTHER_TABLE):
            lines.append(redact(reason))
        elif path.name not in offered_names:
            offered_names.add(path.name)
            buttons = (
                make_button(label, "use-as", kind, path.name, class_name="link")
                for kind, label in SUPPLEMENT_LABELS.items()
            )
            lines.insert(0, [f"{reason} Use it as: ", *buttons])
    return make_message(["Not used:", make_list(lines)]) if lines else None
