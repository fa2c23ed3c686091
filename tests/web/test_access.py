"""Requests go through Flask's test client, so the addresses here are never contacted."""

import mimetypes

import pytest

from gazedash.web.access import Access
from gazedash.web.app import create_app
from gazedash.web.registry import StudyRegistry

REMOTE = {"base_url": "http://192.0.2.1:8050", "environ_base": {"REMOTE_ADDR": "192.0.2.9"}}


def make_client(directory, **access):
    app = create_app(StudyRegistry([directory]), Access(**access), precompute=False)
    return app.server.test_client()


def iterate_routes(client):
    for rule in client.application.url_map.iter_rules():
        path = rule.build(dict.fromkeys(rule.arguments, "x"))[1]
        if path != "/health":
            yield from ((method, path) for method in rule.methods - {"HEAD", "OPTIONS"})


@pytest.mark.parametrize(
    ("access", "options", "expected_status"),
    [
        ({}, {"base_url": "http://rebound.example"}, 400),
        ({}, {"base_url": "http://localhost.example"}, 400),
        ({}, {"headers": {"Origin": "http://other.example"}}, 403),
        ({}, {"headers": {"Origin": "http://localhost:9999"}}, 403),
        ({}, {"headers": {"Origin": "null"}}, 403),
        ({}, {"headers": {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}}, 403),
        ({"public": True, "token": "secret"}, {}, 401),
        ({"public": True, "token": "secret"}, {**REMOTE, "query_string": "token=wröng"}, 401),
        ({"public": True}, {"base_url": "http://rebound.example"}, 400),
    ],
)
def test_every_route_rejects_request(study_directory, access, options, expected_status):
    client = make_client(study_directory, **access)
    statuses = {
        client.open(path, method=method, **options).status_code
        for method, path in iterate_routes(client)
    }
    assert statuses == {expected_status}


@pytest.mark.parametrize("host", ["localhost:8050", "127.0.0.1:8050", "[::1]:8050", "lab.example"])
def test_trusted_hosts_are_served(study_directory, host):
    client = make_client(study_directory, hosts=("Lab.example",))
    response = client.get("/", base_url=f"http://{host}", headers={"Origin": f"http://{host}"})
    assert response.status_code == 200
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


def test_token_moves_from_url_to_cookie(study_directory):
    client = make_client(study_directory, public=True, token="secret")
    response = client.get("/scores?k=7&token=secret", **REMOTE)
    assert response.location == "./scores?k=7"
    assert client.get("/?token=secret", **REMOTE).location == "./"
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert client.get("/scores?k=7", **REMOTE).status_code == 200


def test_read_only_server_has_no_writing_route_or_callback(study_directory):
    def list_endpoints(writable):
        registry = StudyRegistry([study_directory])
        app = create_app(registry, Access(writable=writable), precompute=False)
        return {*app.callback_map, *app.server.view_functions}

    for keyword in ("import", "aoi"):
        assert any(keyword in name for name in list_endpoints(True))
        assert not any(keyword in name for name in list_endpoints(False))


def test_stimulus_route_serves_only_stimuli(study_directory):
    client = make_client(study_directory)

    def get_stimulus(**query):
        return client.get("/stimulus", query_string={"study": "test", **query})

    expected = (study_directory / "stimuli" / "item01.png").read_bytes()
    assert get_stimulus(item="item01").data == expected
    for item in ("../study.toml", str(study_directory / "study.toml"), "item01.png", ""):
        assert get_stimulus(item=item).status_code == 404
    assert get_stimulus(study=str(study_directory), item="item01").status_code == 400


def test_asset_types_override_windows_registry(study_directory):
    for suffix in (".js", ".css", ".svg"):
        mimetypes.add_type("text/plain", suffix)
    client = make_client(study_directory)
    paths = ("/assets/plot.js", "/plotly.min.js", "/assets/style.css", "/assets/icon.svg")
    expected = ["text/javascript", "text/javascript", "text/css", "image/svg+xml"]
    assert [client.get(path).mimetype for path in paths] == expected
