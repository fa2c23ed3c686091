"""Step 4: the analyses that the study supports, and its name."""

from dash import dcc, html
from dash.development.base_component import Component

from gazedash.paths import get_studies_directory
from gazedash.readers.draft import Draft
from gazedash.results.readiness import check_readiness
from gazedash.web.importing.widgets import LAST_STEP, make_labeled_input, make_step

NAME, SAVE, SAVE_AND_DRAW = "import-name", "import-save", "import-save-and-draw"
READINESS, ERROR = "import-readiness", "import-save-error"


def render_save_step(show_paths: bool) -> Component:
    """Rendered once, so that a name being typed survives updates of the other steps."""
    location = f"in {get_studies_directory()}" if show_paths else "on the server"
    help_text = html.P(f"It is saved as a folder of CSV files {location}", className="help")
    name_input = dcc.Input("", id=NAME, placeholder="Such as: Reasoning pilot", maxLength=120)
    buttons = [
        html.Button("Save and see the results", id=SAVE, className="button primary"),
        html.Button("Save and draw AOIs", id=SAVE_AND_DRAW, className="button"),
    ]
    form = html.Div(
        [
            make_labeled_input("Name of the study", name_input, help_text),
            html.Div(buttons, className="row"),
            html.Div(id=ERROR),
        ]
    )
    return make_step(LAST_STEP, html.Div([html.Div(id=READINESS), form], className="import-save"))


def render_readiness(draft: Draft | None) -> list[Component]:
    if not draft:
        return []
    lines = [
        html.Li([html.B(name), f" {reason}"], className="unavailable" if reason else "")
        for name, reason in check_readiness(draft.study).items()
    ]
    children = [html.H3("What this study can show"), html.Ul(lines, className="import-readiness")]
    if draft.study.gaze.has_positions and not draft.study.gaze.aoi_names:
        children.append(
            html.P(
                "There are no areas of interest (AOIs) yet. You can draw them now, or later on "
                "the AOIs page; until then the screen is cut into a 3 × 3 grid.",
                className="note",
            )
        )
    return children
