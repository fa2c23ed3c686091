"""A smoke test in the system's Firefox. Playwright cannot drive an ESR build; Marionette can."""

import json
import shutil
import socket
import subprocess

import pytest

from tests.browser.driver import IS_IDLE, TIMEOUT_MS
from tests.browser.reference import compute_score_predictions

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
ARROW_RIGHT = "\ue014"
GET_PREDICTIONS = """() => {
    const [points] = document.querySelector("[data-panel=predicted] .js-plotly-plot").data;
    return Object.fromEntries(points.customdata.map(([id], index) => [id, points.y[index]]));
}"""


class MarionetteClient:
    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.read_message()
        self.send("NewSession", timeouts={"script": TIMEOUT_MS, "implicit": TIMEOUT_MS})

    def read_message(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.read_message()
        assert error is None, error
        return result.get("value")

    def find_element(self, selector):
        (element_id,) = self.send("FindElement", using="css selector", value=selector).values()
        return element_id

    def wait_for(self, function):
        """Return the JavaScript `function`'s first truthy result."""
        script = f"""const [resolve] = arguments, evaluate = {function};
            const poll = () => evaluate() ? resolve(evaluate()) : setTimeout(poll, 50);
            poll();"""
        return self.send("ExecuteAsyncScript", script=script, args=[])


@pytest.fixture
def firefox(tmp_path):
    (tmp_path / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = next(line for line in process.stdout if "Listening on port" in line).split()[-1]
            with socket.create_connection(("127.0.0.1", int(port))) as connection:
                yield MarionetteClient(connection)
        finally:
            process.terminate()


@pytest.mark.slow
@pytest.mark.skipif(FIREFOX is None, reason="Firefox is not installed")
def test_slider_and_navigation_in_firefox(firefox, server, study_directories):
    firefox.send("Navigate", url=f"{server}scores?study=test")
    firefox.wait_for(IS_IDLE)
    slider = firefox.find_element("[data-control=k] [role=slider]")
    firefox.send("ElementSendKeys", id=slider, text=ARROW_RIGHT)
    firefox.wait_for("() => location.search.endsWith('k=6')")
    firefox.wait_for(IS_IDLE)
    expected = compute_score_predictions(study_directories["test"], k=6)
    assert firefox.wait_for(GET_PREDICTIONS) == expected
    firefox.send("ElementClick", id=firefox.find_element("nav a[href^='/scanpaths']"))
    firefox.find_element("[data-panel=paths] .scatterlayer .point")
