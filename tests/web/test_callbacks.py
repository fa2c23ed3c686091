"""The server callbacks and routes, through Flask's test client."""

import shutil

from gazedash.web.access import Access
from gazedash.web.app import create_app
from gazedash.web.jobs import JobManager
from gazedash.web.registry import StudyRegistry
from tests.web.callback_client import CallbackClient

STATE = {"study": "test", "shuffles": 9}


def make_client(directory, **access):
    app = create_app(StudyRegistry([directory]), Access(**access), precompute=False)
    client = app.server.test_client()
    client.get("/", query_string={"token": access.get("token", "")})
    return client


def test_preloaded_figure_equals_rendered_figure(study_directory):
    client = CallbackClient.from_flask(make_client(study_directory))
    expected = client.wait_for_card("scores", "predicted", STATE | {"k": 7})["figure"]
    assert client.fetch_variant("scores", "predicted", STATE, "k", "7")["figure"] == expected
    assert client.fetch_variant("scores", "predicted", STATE, "k", "8")["figure"] != expected


def test_preload_and_check_start_no_job(study_directory, monkeypatch):
    subscriptions = []
    monkeypatch.setattr(JobManager, "subscribe", lambda *call, **_: subscriptions.append(call))
    client, state = CallbackClient.from_flask(make_client(study_directory)), STATE | {"bins": 17}
    assert client.fetch_variant("scores", "predicted", state, "k", "7") is None
    assert client.fetch_card("scores", "predicted", state, "check")["state"] == "offer"
    assert subscriptions == []
    client.fetch_card("scores", "predicted", state)
    assert len(subscriptions) == 1


def test_token_server_shows_no_local_path(study_directory, tmp_path):
    directory = shutil.copytree(study_directory, tmp_path / "test")
    owner, viewer = make_client(directory), make_client(directory, token="secret")
    url = "/reproduce/scores/predicted?study=test&shuffles=9"
    assert str(tmp_path) in owner.get(url).json["command"]
    response = viewer.get(url)
    assert (response.status_code, str(tmp_path) in response.text) == (200, False)

    (directory / "fixations.csv").unlink()
    assert str(tmp_path) in owner.get(url).text
    card = CallbackClient.from_flask(viewer).fetch_card("scores", "predicted", STATE)
    for message in (viewer.get(url).text, card["error"]):
        assert ("fixations.csv" in message, str(tmp_path) in message) == (True, False)
