"""Calls the `render_cards` callback over HTTP, as Dash's renderer does."""

import json
import time
from urllib.parse import urlencode
from urllib.request import Request, urlopen

TIMEOUT_S = 120


class CallbackClient:
    """`send(path, body)` posts `body`, or gets if it is None, and returns the decoded JSON."""

    def __init__(self, send, viewer="viewer"):
        self.send, self.viewer = send, viewer
        callbacks = send("/_dash-dependencies", None)
        self.outputs = {entry["inputs"][0]["id"]: entry["output"] for entry in callbacks}

    @classmethod
    def from_flask(cls, client, **options):
        def send(path, body):
            return client.open(path, method="POST" if body else "GET", json=body).json

        return cls(send, **options)

    @classmethod
    def from_url(cls, url, **options):
        def send(path, body):
            data, headers = body and json.dumps(body).encode(), {"Content-Type": "application/json"}
            with urlopen(Request(url.rstrip("/") + path, data, headers), timeout=TIMEOUT_S) as file:
                return json.load(file)

        return cls(send, **options)

    def call(self, store_id, outputs, slug, state, **fields):
        data = {
            "viewer": self.viewer,
            "slug": slug,
            "query": urlencode(state, doseq=True),
            **fields,
        }
        inputs = [{"id": store_id, "property": "data", "value": data}]
        body = {"output": self.outputs[store_id], "outputs": outputs, "inputs": inputs}
        return self.send("/_dash-update-component", body | {"changedPropIds": []})["response"]

    def fetch_card(self, slug, panel, state, action="update"):
        """Return the card's result, with its figure if it has one."""
        container = {"id": {"panel": panel, "part": "figure"}, "property": "children"}
        outputs = [[], [container], [], {"id": "results", "property": "data"}]
        cards = [{"panel": panel, "action": action}]
        response = self.call("request", outputs, slug, state, cards=cards)
        result = response.pop("results")["data"]["results"][panel]
        for props in response.values():
            if props["children"]:
                result["figure"] = props["children"][0]["props"]["children"]["props"]["figure"]
        return result

    def wait_for_card(self, slug, panel, state):
        deadline = time.monotonic() + TIMEOUT_S
        while (result := self.fetch_card(slug, panel, state))["state"] == "working":
            assert time.monotonic() < deadline, f"{slug}/{panel} is still pending"
            time.sleep(0.05)
        return result

    def fetch_variant(self, slug, panel, state, control, value):
        fields = {"control": control, "values": [value], "panels": [[panel]]}
        output = {"id": "preloaded", "property": "data"}
        response = self.call("preload", output, slug, state, **fields)
        return response["preloaded"]["data"]["entries"][0]["variants"][panel]
