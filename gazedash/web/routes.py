"""Flask routes for what is not a Dash component: files, plain text and the heartbeat."""

import io
from importlib.resources import files

from flask import Flask, Response, abort, jsonify, request, send_file
from werkzeug.utils import secure_filename

from gazedash.errors import UserError
from gazedash.export import to_csv
from gazedash.report.page import build_report
from gazedash.report.reproduce import build_reproduction_snippets
from gazedash.results.methods import write_methods
from gazedash.views.parts import Page, Panel
from gazedash.views.view import View
from gazedash.web.access import make_error_response
from gazedash.web.backend import Backend
from gazedash.web.panels import find_panel
from gazedash.web.query import parse_query

PLOTLY_PATH = "/plotly.min.js"
PLOTLY_MAX_AGE_S = 365 * 24 * 3600  # its URL includes the version


def add_routes(server: Flask, backend: Backend) -> None:
    registry = backend.registry

    def open_view() -> View:
        query = request.query_string.decode(errors="replace")
        return backend.open_view(parse_query(query), wait=True)

    @server.errorhandler(UserError)
    def report_user_error(error: UserError) -> Response:
        return make_error_response(400, backend.describe_error(error))

    @server.get("/status")
    def get_status() -> Response:
        """Renew the viewer's jobs, and return the fingerprint that reveals an edit to the study."""
        backend.jobs.poll(request.args.get("viewer", ""), request.args.get("slug", ""))
        return jsonify(fingerprint=registry.get_fingerprint(request.args.get("study", "")))

    @server.post("/close")
    def close_viewer() -> Response:
        backend.jobs.shorten_timeouts(request.args.get("viewer", ""))
        return Response(status=204)

    @server.get(PLOTLY_PATH)
    def get_plotly_script() -> Response:
        script = files("plotly") / "package_data" / "plotly.min.js"
        return send_file(str(script), max_age=PLOTLY_MAX_AGE_S)

    @server.get("/stimulus")
    def get_stimulus() -> Response:
        study = registry.get_study(request.args.get("study", ""))
        response = send_file(study.stimuli.get(request.args.get("item", "")) or abort(404))
        response.headers["Cache-Control"] = "private, max-age=3600"
        return response

    @server.get("/table/<slug>/<name>")
    def get_table(slug: str, name: str) -> Response:
        page, panel = _find_panel_or_404(slug, name)
        if panel.export is None:
            abort(404)
        view = open_view()
        text = to_csv(view.build_table(page, panel), view.full_study)
        return _send_attachment(text, view, f"{slug}-{name}.csv")

    @server.get("/reproduce/<slug>/<name>")
    def get_snippets(slug: str, name: str) -> Response:
        page, panel = _find_panel_or_404(slug, name)
        view = open_view()
        directory = registry.get_directory(view.state["study"])
        path = str(directory) if registry.show_paths else directory.name
        return jsonify(build_reproduction_snippets(page, panel, view, panel.render(view), path))

    @server.get("/methods.txt")
    def get_methods() -> Response:
        return Response(write_methods(open_view()), mimetype="text/plain")

    @server.get("/report.html")
    def get_report() -> Response:
        view = open_view()
        options = {name: request.args.get(name) == "true" for name in ("real_names", "stimuli")}
        return _send_attachment(build_report(view, **options), view, "report.html")


def _find_panel_or_404(slug: str, name: str) -> tuple[Page, Panel]:
    try:
        return find_panel(slug, name)
    except KeyError:
        abort(404)


def _send_attachment(text: str, view: View, suffix: str) -> Response:
    file_name = secure_filename(f"{view.full_study.name}-{suffix}")
    return send_file(io.BytesIO(text.encode()), as_attachment=True, download_name=file_name)
