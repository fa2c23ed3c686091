"""The server-side state that callbacks and routes share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gazedash.cache import Store
from gazedash.views.view import View
from gazedash.web.jobs import JobManager, describe_error
from gazedash.web.query import make_stimulus_source
from gazedash.web.registry import StudyRegistry


@dataclass(frozen=True)
class Backend:
    registry: StudyRegistry
    store: Store
    jobs: JobManager

    def open_view(self, state: Mapping[str, Any], wait: bool = False) -> View:
        """Return the view for a parsed query. Unless `wait`, a slow result raises Pending."""
        study_id = str(state.get("study", ""))
        study, fingerprint = self.registry.get_study_with_fingerprint(study_id)
        return View(study, state, self.store, wait, make_stimulus_source(study_id, fingerprint))

    def describe_error(self, error: Exception) -> str:
        """Return the message that a viewer may see for `error`."""
        return self.registry.redact_paths(describe_error(error))
