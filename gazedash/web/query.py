"""Conversion between a URL's query string and a view's state."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

from gazedash.settings import DEFAULTS
from gazedash.study import Study
from gazedash.views.view import StimulusSource


def parse_query(query: str) -> dict[str, Any]:
    """Return the state in `query`. A repeated key gives a list; an empty value selects nothing."""
    state: dict[str, Any] = {}
    for name, values in parse_qs(query.removeprefix("?"), keep_blank_values=True).items():
        nonempty_values = [value for value in values if value]
        default = getattr(DEFAULTS, name, "")
        if isinstance(default, tuple) or len(nonempty_values) > 1:
            state[name] = nonempty_values
        elif nonempty_values or default is None:
            state[name] = "".join(nonempty_values)
    return state


def build_link(slug: str, state: Mapping[str, Any]) -> str:
    return f"/{quote(slug)}?{urlencode(state, doseq=True)}"


def make_stimulus_source(study_id: str, fingerprint: str) -> StimulusSource:
    def build_stimulus_url(_study: Study, item: str) -> str:
        return build_link("stimulus", {"study": study_id, "item": item, "version": fingerprint})

    return build_stimulus_url
