"""The app factory."""

import logging
import mimetypes
import threading
from importlib.metadata import version
from urllib.parse import quote

from dash import Dash

from gazedash.cache import get_default_store
from gazedash.errors import UserError
from gazedash.paths import get_bundled_path
from gazedash.views.plan import list_planned_renders
from gazedash.web import aois, importing, predicting
from gazedash.web.access import Access, add_access_checks
from gazedash.web.backend import Backend
from gazedash.web.controls import register_option_search
from gazedash.web.jobs import JobManager
from gazedash.web.layout import build_shell
from gazedash.web.pages import register_page_callbacks
from gazedash.web.panels import register_panel_callbacks
from gazedash.web.registry import StudyRegistry
from gazedash.web.routes import PLOTLY_PATH, add_routes
from gazedash.web.selection import register_selection_line

# The icon is inline, or the browser would fetch it again whenever a control changes the URL.
INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="{icon}">{%css%}</head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""
# The Windows registry may map these to text/plain, which `nosniff` then blocks.
MIME_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
TOOLS = (predicting.TOOL, aois.TOOL, importing.EDIT_TOOL, importing.TOOL)

logger = logging.getLogger(__name__)


def create_app(registry: StudyRegistry, access: Access, precompute: bool = True) -> Dash:
    """Return the app. With `precompute`, a thread computes each study's planned results."""
    for suffix, mime_type in MIME_TYPES.items():
        mimetypes.add_type(mime_type, suffix)
    icon = (get_bundled_path("assets") / "icon.svg").read_bytes()
    app = Dash(
        __name__,
        title="gazedash",
        update_title=None,
        assets_folder=str(get_bundled_path("assets")),
        assets_ignore=r"^report\.",
        external_scripts=[f"{PLOTLY_PATH}?{version('plotly')}"],
        index_string=INDEX.replace("{icon}", f"data:image/svg+xml,{quote(icon)}"),
        suppress_callback_exceptions=True,
        enable_mcp=False,
    )
    app.layout = build_shell()
    registry.show_paths = not access.is_shared
    backend = Backend(registry, get_default_store(), JobManager())
    tools = {tool.slug: tool for tool in TOOLS} if access.writable else {}
    for tool in tools.values():
        tool.register(app, registry)
    register_page_callbacks(app, backend, tools)
    register_panel_callbacks(app, backend)
    register_selection_line(app, backend)
    register_option_search(app, backend)
    add_routes(app.server, backend)
    add_access_checks(app.server, access, list(app.csp_hashes()))
    if precompute:
        threading.Thread(target=_precompute_studies, args=(backend,), daemon=True).start()
    return app


def _precompute_studies(backend: Backend) -> None:
    for study_id in backend.registry.get_names():
        try:
            study = backend.registry.get_study(study_id)
            for render in list_planned_renders(study, backend.store, wait=False):
                backend.jobs.precompute(render)
        except UserError as error:
            logger.info("Not precomputing study %r: %s", study_id, error)
