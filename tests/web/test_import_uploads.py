import os
import stat

import pytest
from flask import Flask

from gazedash.paths import get_cache_directory
from gazedash.readers import sources
from gazedash.web.importing import actions
from gazedash.web.importing.session import ROOT_PREFIX, SessionStore
from gazedash.web.importing.uploads import add_upload_route
from tests.readers import exports

TOKEN = "a" * 32
ASC = exports.make_asc()


@pytest.fixture
def server():
    app, sessions = Flask(__name__), SessionStore()
    add_upload_route(app, sessions)

    def put_file(name, category="exports", token=TOKEN, content=ASC):
        url = f"/import/upload/{token}/{category}"
        return app.test_client().put(url, query_string={"name": name}, data=content)

    return put_file, sessions.get(TOKEN)


def test_upload_keeps_relative_path(server):
    put_file, session = server
    assert put_file("day 1/p.asc").status_code == 204
    assert (session.get_upload_directory("exports") / "day 1" / "p.asc").read_text() == ASC


@pytest.mark.parametrize(
    "arguments", [("../p.asc",), ("/p.asc",), ("",), ("p.asc", "other"), ("p.asc", "exports", "x")]
)
def test_invalid_upload_writes_nothing(server, arguments):
    put_file, session = server
    assert put_file(*arguments).status_code == 400
    assert not any(session.get_upload_directory("exports").parents[3].iterdir())


def test_upload_size_limit(server, monkeypatch):
    put_file, session = server
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 10)
    assert "limit for one file" in put_file("p.asc").text
    assert session.list_uploads("exports") == []


def test_equal_name_does_not_replace_upload(server):
    put_file, session = server
    first, second = (f"participant,item,duration,x,y\n{name},a,200,50,60\n" for name in "pq")
    messages = [put_file("data.csv", content=text).text for text in (first, second, first, second)]
    assert [bool(message) for message in messages] == [False, True, False, False]
    assert "Both are kept" in messages[1]
    session.refresh()
    assert sorted(session.state.draft.study.participant_ids) == ["p", "q"]


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_uploads_are_private(server):
    put_file, session = server
    put_file("p.asc")
    root = session.get_upload_directory("exports").parents[3]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (root, root.parent)] == [0o700, 0o700]


def test_only_own_expired_directories_are_deleted():
    names = (f"{ROOT_PREFIX}old", f"{ROOT_PREFIX}recent", "foreign")
    expired, recent, foreign = (get_cache_directory() / "uploads" / name for name in names)
    for directory in (expired, recent, foreign):
        directory.mkdir(parents=True)
    for directory in (expired, foreign):
        os.utime(directory, (0, 0))
    SessionStore().get(TOKEN)
    assert recent.exists() and foreign.exists() and not expired.exists()


def test_cancel_and_resume(server):
    put_file, session = server
    put_file("p.asc")
    with session.lock_for_request():
        session.cancel()
        session.refresh()
    assert session.state.is_cancelled
    with session.lock_for_request():
        session.refresh()
    assert session.state.draft.study.participant_ids == ("p",)


def test_failing_option_is_rolled_back(server):
    put_file, session = server
    put_file("p.asc")
    session.refresh()
    (error,) = actions.apply_changes(session, [(["option", "onset_message"], "FACE_ON")])
    assert "taken back" in error and "FACE_ON" in error
    assert session.options.onset_message is None and session.state.draft
