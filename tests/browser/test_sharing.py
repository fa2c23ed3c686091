"""Downloads, the report, access checks and untrusted labels, in a browser."""

import base64
import csv
import gzip
import json
import re
import struct
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from xml.etree import ElementTree

import msgspec
import pandas as pd
import pytest

import gazedash
from gazedash.cache import get_default_store
from gazedash.report.page import build_report
from gazedash.simulate import simulate_test, write_simulated
from gazedash.study import save_study
from gazedash.views import PAGES
from gazedash.views.view import View
from tests.browser.driver import Dashboard, run_gazedash
from tests.browser.reference import build_expected_predictions, get_plotted_predictions

FAST_SETTINGS = {"shuffles": 40, "model_shuffles": 10}
MARKUP = '<a href="/planted">x</a><img src=/planted>'


def decode_report_data(html):
    encoded = re.search(r'id="data"[^>]*>([^<]+)', html).group(1)
    return gzip.decompress(base64.b64decode(encoded)).decode()


def open_offline(dashboard, file):
    dashboard.page.context.set_offline(True)
    dashboard.page.goto(file.as_uri())
    return dashboard.wait_until_idle().page


def select_first_measure(tables):
    config = msgspec.structs.replace(tables.config, groups={})
    return replace(tables, participants=tables.participants.iloc[:, :2], config=config)


@pytest.fixture(scope="module")
def identifiable_study(tmp_path_factory):
    """A study with stimulus images, whose ids are easy to find."""
    directory = tmp_path_factory.mktemp("report") / "identifiable_study"
    write_simulated(directory, "test", people=16, items=4, effect=2)
    for name in ("fixations", "trials", "participants"):
        rows = (directory / f"{name}.csv").read_text().splitlines()
        if name == "participants":
            rows = [",".join(row.split(",")[:2]) for row in rows]
        (directory / f"{name}.csv").write_text(
            re.sub(r'(?m)^("?)p(\d+)', r"\1Secret\2", "\n".join(rows))
        )
    (directory / "study.toml").write_text(
        "simulated = true\n[exclusions]\nparticipants = ['Secret03']"
    )
    return gazedash.load_study(directory)


def test_card_downloads_match_figure(dashboard, server):
    page = dashboard.open(server, "scores", study="test", k=8).page
    svg = ElementTree.parse(dashboard.download("predicted", "SVG")).getroot()
    assert {"Predicted score", "Trend", "Simulated data"} <= set(svg.itertext())
    width, _ = struct.unpack(">II", dashboard.download("predicted", "PNG").read_bytes()[16:24])
    assert width == 4 * int(svg.get("width"))
    table = pd.read_csv(dashboard.download("predicted", "CSV"))
    assert get_plotted_predictions(dashboard) == build_expected_predictions(table)

    dashboard.get_panel("predicted").get_by_role("button", name="Code").click()
    page.get_by_role("dialog").get_by_text("--k=8").wait_for()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Methods").click()
    page.get_by_role("dialog").get_by_text("k = 8").wait_for()


def test_report_omits_ids_and_stimuli_by_default(identifiable_study):
    view = View(
        identifiable_study, {**FAST_SETTINGS, "participant": "Secret01"}, get_default_store()
    )
    default_report = build_report(view)
    for hidden in ("Secret0", "Secret1", "data:image/png", str(identifiable_study.directory)):
        assert hidden not in decode_report_data(default_report)
    assert "Secret0" not in re.sub(r'id="data"[^<]+', "", default_report)
    complete_data = decode_report_data(build_report(view, real_names=True, stimuli=True))
    assert "Secret01" in complete_data
    images = json.loads(complete_data)["stimulusImages"]
    assert complete_data.count("data:image/png") == len(set(images.values())) > 0


@pytest.mark.slow
def test_downloaded_report_works_offline(dashboard, identifiable_study, tmp_path):
    with run_gazedash("serve", identifiable_study.directory) as url:
        page = dashboard.open(url, "scores", **FAST_SETTINGS).page
        page.get_by_role("button", name="Report").click()
        page.get_by_label("Include the stimuli").check()
        with page.expect_download(timeout=180_000) as download:
            page.get_by_role("button", name="Save the report").click()
        download.value.save_as(tmp_path / "report.html")
        dashboard.close_page()
    open_offline(dashboard, tmp_path / "report.html")

    def get_predictions(chapter, panel):
        plot = page.locator(f'#{chapter} [data-panel="{panel}"] .js-plotly-plot')
        return sorted(plot.evaluate("plot => plot.data[0].y"))

    def get_control(chapter, name):
        return page.locator(f'#{chapter} [data-control="{name}"] :is(input, select)')

    assert "Simulated data" in page.get_by_role("note").inner_text()
    assert page.locator("#scanpaths .imagelayer image").count() > 0
    assert page.locator(".modebar").count() == 0

    get_control("scores", "k").press("ArrowRight")
    scores = gazedash.predict_scores(identifiable_study, k=6, **FAST_SETTINGS)
    assert get_predictions("scores", "predicted") == pytest.approx(
        sorted(scores.table("score_predictions")["predicted"])
    )
    assert scores.verdict in page.locator('#scores [data-panel="answer"]').inner_text()

    get_control("successor", "gamma").press("ArrowRight")
    get_control("successor", "space").select_option(label="Vertical")
    get_control("successor", "measure").select_option(label="score")
    model = gazedash.fit_successor(
        identifiable_study, measure="score", space="vertical", alpha=0.25, gamma=0.6
    )
    assert get_predictions("successor", "fixed_predictions") == pytest.approx(
        sorted(model.table("sr_predictions")["predicted"])
    )
    with page.expect_download() as download:
        page.locator('#scores [data-panel="variants"]').get_by_role("button", name="CSV").click()
    assert download.value.path().read_text().startswith("variant,")


@pytest.mark.slow
def test_markup_and_formulas_in_ids_are_escaped(dashboard, tmp_path):
    tables = select_first_measure(simulate_test(people=16, items=3, effect=2))

    def add_markup(table):
        labels = [n for n in ("participant", "item", "aoi", "block", "response") if n in table]
        return table.assign(**{n: "=" + table[n].astype("str") + MARKUP for n in labels})

    participants = add_markup(tables.participants)
    participants.columns = [
        "participant",
        *(f"@{name}{MARKUP}" for name in participants.columns[1:]),
    ]
    name = f"</title></script>{MARKUP}"
    changed = {part: add_markup(getattr(tables, part)) for part in ("fixations", "trials", "aois")}
    config = msgspec.structs.replace(tables.config, name=name)
    save_study(
        replace(tables, **changed, participants=participants, config=config), tmp_path / "odd"
    )
    participant, excluded = participants["participant"][:2]

    page = dashboard.page
    injected_elements = page.locator('[src*="planted"], a[*|href$="/planted"]')
    with run_gazedash("serve", tmp_path / "odd") as url:
        for slug in (*PAGES, "aois"):
            dashboard.open(url, slug, participant=participant, exclude=excluded, **FAST_SETTINGS)
            assert injected_elements.count() == 0, slug
        dashboard.open(url, "scores", participant=participant, **FAST_SETTINGS)
        assert participant in dashboard.get_text("person")
        assert participant in dashboard.get_panel("predicted").locator(".legend").text_content()
        with page.expect_download() as download:
            dashboard.get_panel("person").get_by_role("button", name="CSV").click()
        assert re.fullmatch(r"[\w.-]+", download.value.suggested_filename)
        rows = list(csv.reader(download.value.path().read_text().splitlines()))
        assert {cell[:2] for row in rows[1:] for cell in row[:2]} == {"'="}
        dashboard.close_page()

    view = View(gazedash.load_study(tmp_path / "odd"), FAST_SETTINGS, get_default_store())
    (tmp_path / "report.html").write_text(build_report(view, real_names=True), encoding="utf-8")
    open_offline(dashboard, tmp_path / "report.html")
    assert injected_elements.count() == 0
    assert page.title().startswith(name)


@pytest.fixture
def page(browser):
    """For rejected requests, which the `dashboard` fixture would count as errors."""
    with browser.new_context() as context:
        yield context.new_page()


def test_untrusted_host_is_rejected(page, server):
    # Chromium itself resolves every name under .localhost to this machine.
    assert page.goto(f"http://rebound.localhost:{urlsplit(server).port}/").status == 400
    assert "host name is not allowed" in page.content()


def test_cross_origin_form_is_rejected(page, server):
    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            form = f'<form method="post" action="{server}aois/save"><button>Go</button></form>'
            self.wfile.write(form.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        with page.expect_response("**/aois/save") as response:
            page.get_by_role("button").click()
        site.shutdown()
    assert response.value.status == 403


@pytest.mark.slow
def test_shared_server_requires_token_and_is_read_only(page, study_directories):
    with run_gazedash("serve", study_directories["test"], "--allow-host", "lab.example") as link:
        url, _, token = link.partition("?token=")
        assert len(token) >= 32
        assert page.goto(url).status == 401
        assert page.goto(f"{url}?token=wrong").status == 401
        page.goto(f"{url}scores?token={token}")
        assert Dashboard(page).wait_until_idle().get_text("answer")
        assert "token" not in page.url
        assert page.get_by_role("link", name="Import").count() == 0
        assert "no page called" in Dashboard(page).open(url, "aois").page.content()
