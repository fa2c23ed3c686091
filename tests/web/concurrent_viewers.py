"""Many viewers at once, whose responses are compared with the same views rendered alone."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gazedash.cache import get_default_store
from gazedash.study import load_study
from gazedash.views.present import to_json
from gazedash.views.view import View
from gazedash.web.panels import find_panel
from tests.web.callback_client import CallbackClient

# Study, page, panel, and the values that each control takes.
SCENARIOS = [
    ("test", "scores", "predicted", {"k": range(1, 31), "bins": (30, 50)}),
    ("test", "strategies", "representatives", {"list_size": range(3, 30)}),
    (
        "scenes",
        "successor",
        "fixed_predictions",
        {"gamma": [step / 20 for step in range(20)], "space": ("radiating", "vertical")},
    ),
]


def list_coordinates(figure):
    values = (value for trace in figure["data"] for axis in "xy" for value in trace.get(axis, ()))
    return [value for value in values if isinstance(value, float)]


def simulate_viewers(url, directories, viewer_count, duration_s):
    """Return each response's latency in seconds, and the responses that are wrong."""
    deadline = time.monotonic() + duration_s

    def run_viewer(index):
        rng, records = random.Random(index), []
        client = CallbackClient.from_url(url, viewer=str(index))
        study, slug, panel, values = SCENARIOS[index % len(SCENARIOS)]
        while not records or time.monotonic() < deadline:
            state = {name: rng.choice(options) for name, options in values.items()}
            started = time.monotonic()
            result = client.wait_for_card(slug, panel, {"study": directories[study].name, **state})
            records.append((time.monotonic() - started, (study, slug, panel, state), result))
            time.sleep(0.1)
        return records

    with ThreadPoolExecutor(viewer_count) as pool:
        records = [record for each in pool.map(run_viewer, range(viewer_count)) for record in each]

    studies = {name: load_study(path, warn=False) for name, path in directories.items()}

    def is_correct(study, slug, panel, state, result):
        content = find_panel(slug, panel)[1].render(
            View(studies[study], state, get_default_store())
        )
        expected = list_coordinates(json.loads(to_json(content.figure)))
        assert expected
        return "figure" in result and list_coordinates(result["figure"]) == pytest.approx(expected)

    failures = [(key, result) for _, key, result in records if not is_correct(*key, result)]
    return [latency for latency, _, _ in records], failures
