"""The Predict page, which does what `gazedash fit` and `gazedash predict` do.

`gazedash.prediction` imports scikit-learn, which is slow, so the callbacks import it when called.
"""

import base64
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
from dash import Dash, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate
from werkzeug.utils import secure_filename

from gazedash.errors import UserError
from gazedash.export import to_csv
from gazedash.figures.intervals import plot_intervals
from gazedash.figures.theme import PLOT_CONFIG
from gazedash.formatting import format_number
from gazedash.prediction.archive import encode_archive
from gazedash.prediction.metadata import FIT_SETTINGS, MODEL_NAMES, PREDICTION_SETTINGS
from gazedash.results.fit import TONES
from gazedash.results.models.pooled import get_default_measure
from gazedash.results.targets import list_targets
from gazedash.web.cards import encode_json
from gazedash.web.importing.widgets import make_field, make_message
from gazedash.web.registry import StudyRegistry
from gazedash.web.tool import Tool

if TYPE_CHECKING:
    from gazedash.prediction.model import FittedModel

CONTEXT, MEASURE, MODEL = "predict-context", "predict-measure", "predict-model"
FIT, FIT_BUSY, FIT_RESULT = "predict-fit", "predict-fit-busy", "predict-fit-result"
UPLOAD, UPLOAD_BUSY, UPLOAD_RESULT = "predict-upload", "predict-busy", "predict-upload-result"
PREDICTIONS, CSV, CSV_BUTTON = "predict-predictions", "predict-csv", "predict-csv-button"
MODEL_DOWNLOAD, CSV_DOWNLOAD = "predict-model-download", "predict-csv-download"
MODEL_SUFFIX = ".gazemodel"
MAX_TABLE_ROWS = 200  # Dash renders a component per cell; the CSV file has every row
COLUMN_LABELS = {
    "participant": "Participant",
    "predicted": "Predicted",
    "low": "Low",
    "high": "High",
    "plausible_levels": "Plausible levels",
    "n_missing_items": "Items missing",
    "note": "Note",
}


def render_layout(registry: StudyRegistry, study_id: str, query: Mapping[str, Any]) -> Component:
    study = registry.get_study(study_id)
    settings = {name: value for name, value in query.items() if name in FIT_SETTINGS}
    targets = list_targets(study)
    measure = query["measure"] if query.get("measure") in targets else get_default_measure(study)
    link_settings = "; ".join(
        f"{name} = {', '.join(value) if isinstance(value, list) else value}"
        for name, value in settings.items()
    )
    fit_controls = [
        make_field("Measure", dcc.Dropdown(targets, measure or None, id=MEASURE, clearable=False)),
        make_field("Model", dcc.Dropdown(MODEL_NAMES, MODEL_NAMES[0], id=MODEL, clearable=False)),
        html.Button("Fit and download", id=FIT, className="button primary"),
    ]
    fit_card = [
        html.H2("Fit a model on this study"),
        html.P(
            "It uses the study's own settings"
            + (f", and from this link: {link_settings}." if settings else "."),
            className="help",
        ),
        html.Div(fit_controls, className="predict-controls"),
        _make_busy_line(FIT_BUSY, "Fitting and cross-validating…"),
        html.Div(id=FIT_RESULT),
    ]
    upload_card = [
        html.H2("Predict this study with a saved model"),
        html.P("It needs the model's screen, items and AOIs, and no outcomes.", className="help"),
        dcc.Upload(
            html.Button("Choose or drop a model file…", className="button"),
            id=UPLOAD,
            className="predict-drop",
        ),
        _make_busy_line(UPLOAD_BUSY, "Predicting…"),
        html.Div(id=UPLOAD_RESULT),
    ]
    return html.Main(
        [
            html.H1("What does gaze predict for new participants?"),
            html.Div(
                [
                    html.Section(fit_card, className="card span-5"),
                    html.Section(upload_card, className="card span-7"),
                ],
                className="panels",
            ),
            html.Div(id=PREDICTIONS, className="panels"),
            dcc.Store(CONTEXT, data={"study": study_id, "settings": settings}),
            dcc.Download(MODEL_DOWNLOAD),
        ],
        id="content",
        className="predict",
        tabIndex=-1,
    )


def register_callbacks(app: Dash, registry: StudyRegistry) -> None:
    def render_error(error: UserError) -> Component:
        return make_message(registry.redact_paths(str(error)), "error")

    @app.callback(
        Output(FIT_RESULT, "children"),
        Output(MODEL_DOWNLOAD, "data"),
        Input(FIT, "n_clicks"),
        State(MEASURE, "value"),
        State(MODEL, "value"),
        State(CONTEXT, "data"),
        running=[(Output(FIT_BUSY, "hidden"), False, True), (Output(FIT, "disabled"), True, False)],
        prevent_initial_call=True,
    )
    def fit_and_download(
        _n_clicks: int, measure: str, model_name: str, context: dict[str, Any]
    ) -> tuple[Any, Any]:
        from gazedash.prediction.fitting import fit_model

        try:
            study = registry.get_study(context["study"])
            model = fit_model(study, measure, model_name, **_get_settings(context, FIT_SETTINGS))
            data = encode_archive(model)
        except UserError as error:
            return render_error(error), no_update
        file_name = secure_filename(f"{study.name}-{measure}-{model_name}{MODEL_SUFFIX}")
        return _render_model(model), dcc.send_bytes(data, file_name)

    @app.callback(
        Output(UPLOAD_RESULT, "children"),
        Output(PREDICTIONS, "children"),
        Output(UPLOAD, "contents"),  # cleared, so that the same file can be chosen again
        Input(UPLOAD, "contents"),
        State(UPLOAD, "filename"),
        State(CONTEXT, "data"),
        running=[(Output(UPLOAD_BUSY, "hidden"), False, True)],
        prevent_initial_call=True,
    )
    def predict_study(
        contents: str | None, file_name: str, context: dict[str, Any]
    ) -> tuple[Any, Any, None]:
        from gazedash.prediction.model import decode_model, describe_predictions

        if contents is None:
            raise PreventUpdate
        try:
            model = decode_model(base64.b64decode(contents.partition(",")[2]), file_name)
            study = registry.get_study(context["study"])
            table = model.predict(study, **_get_settings(context, PREDICTION_SETTINGS))
        except UserError as error:
            return render_error(error), None, None
        measure, levels = model.metadata.measure, model.metadata.levels
        figure = plot_intervals(table, measure, levels)
        interval_title = f"Predictions, with {100 * model.calibration.coverage:.3g}% intervals"
        figure_card = [
            html.H2("Predicted probabilities" if len(levels) > 2 else interval_title),
            dcc.Graph(figure=encode_json(figure), config=PLOT_CONFIG),
        ]
        csv_name = secure_filename(f"{study.name}-{measure}-predictions.csv")
        table_card = [
            html.Div(
                [html.H2("Each participant"), html.Button("CSV", id=CSV_BUTTON, className="tool")],
                className="card-head",
            ),
            _render_table(table),
            html.P(describe_predictions(table), className="caption"),
            dcc.Store(CSV, data=dcc.send_string(to_csv(table, study), csv_name)),
            dcc.Download(CSV_DOWNLOAD),
        ]
        cards = [
            html.Section(figure_card, className="card span-7"),
            html.Section(table_card, className="card span-5"),
        ]
        return _render_model(model), cards, None

    @app.callback(
        Output(CSV_DOWNLOAD, "data"),
        Input(CSV_BUTTON, "n_clicks"),
        State(CSV, "data"),
        prevent_initial_call=True,
    )
    def download_csv(n_clicks: int | None, download: dict[str, Any]) -> Any:
        return download if n_clicks else no_update


def _get_settings(context: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name, value in context["settings"].items() if name in names}


def _make_busy_line(component_id: str, label: str) -> Component:
    children = [html.Span(label), html.Progress()]
    return html.Div(children, id=component_id, className="status", role="status", hidden=True)


def _render_model(model: "FittedModel") -> list[Component]:
    is_confirmed = TONES[model.verdict] == "good"
    return [
        make_message(model.metadata.verdict_text, "good" if is_confirmed else "caution"),
        html.P(" ".join(model.list_details()), className="caption"),
        html.Details(
            [html.Summary("What the file holds"), model.metadata.training_data], className="help"
        ),
    ]


def _render_table(table: pd.DataFrame) -> Component:
    columns = [name for name in COLUMN_LABELS if name in table and table[name].notna().any()]
    classes = {name: "number" if table[name].dtype.kind in "if" else "" for name in columns}
    cells = table[columns].head(MAX_TABLE_ROWS)
    for name in cells.select_dtypes("float"):
        cells[name] = cells[name].map(format_number)
    head = html.Tr([html.Th(COLUMN_LABELS[name], className=classes[name]) for name in columns])
    rows = [
        html.Tr([html.Td(str(row[name]), className=classes[name]) for name in columns])
        for row in cells.fillna("–").to_dict("records")
    ]
    if len(table) > len(cells):
        text = f"The CSV file has all {len(table):,} participants."
        rows.append(html.Tr(html.Td(text, colSpan=len(columns))))
    return html.Div(html.Table([html.Thead(head), html.Tbody(rows)]), className="table", tabIndex=0)


TOOL = Tool("predict", "Predict", render_layout, register_callbacks)
