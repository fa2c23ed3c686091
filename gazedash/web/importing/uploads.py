"""The route that streams an uploaded file to disk."""

import filecmp
import shutil
import tempfile
from itertools import count
from pathlib import Path

from flask import Flask, Response, request

from gazedash.errors import InputError
from gazedash.readers.sources import check_file_size, join_safely
from gazedash.web.importing.session import CATEGORIES, SessionStore


def add_upload_route(server: Flask, sessions: SessionStore) -> None:
    @server.put("/import/upload/<token>/<category>")
    def upload_file(token: str, category: str) -> Response:
        """A response with text has a message for the user."""
        name = request.args.get("name", "")
        try:
            if category not in CATEGORIES or request.content_length is None:
                raise InputError("This is not an upload from the Import page.")
            check_file_size(name, request.content_length)
            session = sessions.get(token)
            session.is_new, directory = False, session.get_upload_directory(category)
            join_safely(directory, name)
            directory.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=directory) as staging_directory:
                with (staged_path := Path(staging_directory) / "upload").open("wb") as file:
                    shutil.copyfileobj(request.stream, file, 1 << 20)
                message = _store_upload(staged_path, directory, name, category)
        except InputError as error:
            return Response(str(error), 400, mimetype="text/plain")
        except OSError as error:
            message = f"{name} could not be stored: {error.strerror}."
            return Response(message, 400, mimetype="text/plain")
        return Response(message, 200 if message else 204, mimetype="text/plain")


def _store_upload(staged_path: Path, directory: Path, name: str, category: str) -> str:
    """Move the file into `directory` without replacing another. Return a message, or ""."""
    for number in count(1):
        # A subdirectory keeps the file's name, which may identify its participant or its format.
        stored_name = name if number == 1 else f"upload {number}/{name}"
        if not (path := join_safely(directory, stored_name)).exists():
            break
        if filecmp.cmp(staged_path, path, shallow=False):
            return ""
        if category == "images":
            return f"Another picture called {name} is here already, so this one was left out. "
    path.parent.mkdir(parents=True, exist_ok=True)
    staged_path.rename(path)
    if number == 1:
        return ""
    return f"Another file called {name} is here already. Both are kept, this one as {stored_name}. "
