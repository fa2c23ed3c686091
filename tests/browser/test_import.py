import os
from urllib.parse import urljoin

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from gazedash.study import load_study
from tests.browser.aoi_editor import AoiEditor
from tests.browser.driver import run_gazedash
from tests.readers import exports
from tests.readers.exports import make_zip, write_files
from tests.readers.test_samples import make_sample_table
from tests.study.small import FILES

expect.set_options(timeout=60_000)
REPORT_TIMEOUT_MS = 900_000


@pytest.fixture(scope="module")
def empty_server(tmp_path_factory):
    studies_directory = tmp_path_factory.mktemp("imported")
    with run_gazedash(
        "serve", env={**os.environ, "GAZEDASH_STUDIES": str(studies_directory)}
    ) as url:
        yield url, studies_directory


class ImportPage:
    def __init__(self, dashboard, url):
        self.dashboard, self.page = dashboard, dashboard.page
        self.page.goto(url)
        self.main = self.page.locator("main")

    def upload(self, category, *files):
        with self.page.expect_file_chooser() as chooser:
            self.page.locator(f'[data-category="{category}"] [data-choose="files"]').click()
        chooser.value.set_files(files)

    def press(self, label):
        self.page.get_by_role("button", name=label).click()

    def get_fact(self, label):
        return self.page.locator(f'.import-facts dt:text-is("{label}") + dd')

    def get_field(self, label):
        return self.page.get_by_role("group", name=label, exact=True).last

    def select_option(self, label, option):
        self.get_field(label).locator("button.dash-dropdown").click()
        self.page.locator(".dash-dropdown-content").get_by_text(option, exact=True).click()
        self.page.keyboard.press("Escape")

    def enter_text(self, label, text):
        self.get_field(label).locator("input").fill(text)
        self.get_field(label).locator("input").blur()

    def save(self, name, button):
        self.get_field("Name of the study").locator("input").fill(name)
        with self.dashboard.expect_url_change():
            self.press(button)


def draw_aois_and_get_predictions(dashboard, directory):
    editor = AoiEditor(dashboard).wait_until_ready()
    editor.draw_aoi("left", "target", (30, 30, 330, 330))
    editor.draw_aoi("right", "distractor", (690, 30, 990, 330))
    editor.copy_to_all()
    editor.save()
    with dashboard.expect_url_change():
        dashboard.page.get_by_role("link", name="Scores", exact=True).click()
    study = load_study(directory)
    assert study.gaze.aoi_names == ("left", "right") and len(study.aois) == 2 * len(study.items)
    points = max(dashboard.get_traces("predicted"), key=lambda trace: len(trace["x"]))
    assert sorted(points["x"]) == sorted(study.scores)
    return points


def make_fixation_report():
    """Gaze is on the left in correct trials, and on the right in the others."""
    random = np.random.default_rng(0)
    rows = [
        "RECORDING_SESSION_LABEL\tCURRENT_FIX_START\tCURRENT_FIX_DURATION\tCURRENT_FIX_X\t"
        "CURRENT_FIX_Y\tword\thit\tside"
    ]
    for participant in range(14):
        for word in random.permutation([*"abcdef", "warm-up"]):
            is_correct = int(random.random() < (participant + 1) / 15)
            for start in range(0, 1200, 300):
                x, y = random.normal([180 if is_correct else 840, 180], 25).round(1)
                rows.append(f"{participant:03}\t{start}\t250\t{x}\t{y}\t{word}\t{is_correct}\tleft")
    return "\n".join(rows) + "\n"


@pytest.mark.slow
def test_synthetic_export_to_score_predictions(dashboard, empty_server, tmp_path):
    url, studies_directory = empty_server
    measures = "code;iq\n" + "".join(
        f"{participant};{90 + participant},5\n" for participant in range(14)
    )
    write_files(tmp_path, {"report.xls": make_fixation_report(), "people.csv": measures})
    Image.new("RGB", (1024, 768), "wheat").save(tmp_path / "a.png")
    page = ImportPage(dashboard, url)
    page.upload("exports", tmp_path / "report.xls", tmp_path / "people.csv")
    page.page.locator(".import-candidate", has_text="word").click()
    expect(page.get_fact("Fixations")).to_have_text("392 in 98 trials")

    page.select_option("Right or wrong", "side")
    expect(page.main).to_contain_text("taken back. report.xls, row 2, column side: 'left'")
    page.select_option("Right or wrong", "hit")
    expect(page.get_fact("Outcomes")).to_contain_text("98")
    page.select_option("Items to leave out", "warm-up")
    expect(page.get_fact("Left out")).to_contain_text("56 fixations")

    page.page.get_by_role("button", name="measures", exact=True).click()
    expect(page.main).to_contain_text("Which column is “Participant”?")
    page.select_option("Participant", "code")
    expect(page.main).to_contain_text("Read '0' as '000'")
    expect(page.get_fact("Measures")).to_have_text("none")
    page.press("Yes, match them")
    expect(page.get_fact("Measures")).to_have_text("iq")

    page.upload("images", tmp_path / "a.png")
    expect(page.get_fact("Screen")).to_have_text("1024 × 768")
    page.page.reload()
    expect(page.main).to_contain_text("looking at a")
    expect(page.page.locator("#import-sample image")).to_have_count(1)
    page.press("Save and draw AOIs")
    expect(page.main).to_contain_text("Give the study a name.")
    page.save("Word pilot", "Save and draw AOIs")

    points = draw_aois_and_get_predictions(dashboard, studies_directory / "word-pilot")
    assert len(points["x"]) == 14 and np.corrcoef(points["x"], points["y"])[0, 1] > 0.9
    assert load_study(studies_directory / "word-pilot").measures.loc["007", "iq"] == 97.5


@pytest.mark.slow
def test_real_report_to_score_predictions(dashboard, empty_server, shared):
    url, studies_directory = empty_server
    page = ImportPage(dashboard, url)
    page.upload("exports", shared / "exports" / "eyelink_dataviewer" / "gazer_FixData_v1_N15.xls")
    page.page.locator(".import-candidate", has_text="Target").click()
    expect(page.get_fact("Fixations")).to_have_text("10,916 in 1,050 trials")
    page.get_field("Screen, in pixels").locator("input").fill("1024 x 768")
    page.save("Words", "Save and draw AOIs")
    assert load_study(studies_directory / "words").gaze.screen == (1024, 768)
    assert len(draw_aois_and_get_predictions(dashboard, studies_directory / "words")["x"]) == 15


def test_rejected_file_then_dropped_zip(dashboard, empty_server, tmp_path):
    url, studies_directory = empty_server
    page = ImportPage(dashboard, url)
    write_files(tmp_path, {"<b>gaze.csv": "gaze_timestamp,x\n1,2\n", "p.asc": exports.make_asc()})
    page.upload("exports", tmp_path / "<b>gaze.csv")
    expect(page.main.get_by_role("alert")).to_contain_text("<b>gaze.csv holds raw gaze samples")
    page.upload("exports", tmp_path / "p.asc")
    expect(page.get_fact("Eye")).to_have_text("left")
    page.page.get_by_text("More columns").click()
    page.select_option("Eye, where both were recorded", "Right")
    expect(page.get_fact("Eye")).to_have_text("right")
    page.press("Remove all")
    expect(page.main).to_contain_text("Drop your eye tracker's files here")

    drop = """(zone, bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "study.zip"));
        zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.page.locator(".import-drop").evaluate(drop, list(make_zip(FILES)))
    expect(page.get_fact("Format")).to_have_text("A study folder")
    page.save("", "Save and see the results")
    assert dashboard.query == {"study": "größe"}
    assert (studies_directory / "größe" / "trials.csv").read_text(encoding="utf-8") == FILES[
        "trials.csv"
    ]
    expect(dashboard.get_panel("answer")).to_be_visible()


def test_detection_preview_and_missing_codes(dashboard, empty_server, tmp_path):
    url, studies_directory = empty_server
    table = pd.concat([make_sample_table().assign(participant=name) for name in "pqrs"])
    table = table.assign(x=table["x"] - 500, y=400 - table["y"])
    measures = "id,span\np,4\nq,-99\nr,5\ns,7\n"
    write_files(tmp_path, {"samples.csv": table.to_csv(index=False), "span.csv": measures})
    page = ImportPage(dashboard, url)
    page.upload("exports", tmp_path / "samples.csv")
    page.page.locator(".import-candidate", has_text="from the centre").click()
    expect(page.main).to_contain_text("What was the screen's size?")
    page.enter_text("Screen, in pixels", "1000 x 800")
    expect(page.get_fact("Fixations")).to_have_text("20 in 4 trials")
    caption = page.page.locator("#import-trace-caption")
    expect(caption).to_contain_text("5 fixations")

    page.page.locator("#import-threshold").get_by_role("slider").press("End")
    expect(caption).to_contain_text("at 150°/s")
    expect(page.get_fact("Detection")).to_contain_text("30°/s")
    page.press("Use it for all trials")
    expect(page.get_fact("Detection")).to_contain_text("150°/s")

    page.upload("measures", tmp_path / "span.csv")
    page.press("Yes, they mean missing")
    expect(page.get_fact("Measures")).to_have_text("span")
    page.save("Samples", "Save and see the results")
    study = load_study(studies_directory / "samples")
    assert study.measures["span"].count() == 3 and "150°/s" in study.config.fixation_detection


def get_changes(page):
    return page.page.locator("#import-changes")


@pytest.mark.slow
def test_study_grows_across_a_restart(dashboard, tmp_path):
    def write_samples(name):
        offset = 10 * ord(name[-1]) % 97
        table = make_sample_table().assign(participant=name, x=lambda table: table["x"] + offset)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        return tmp_path / f"{name}.csv"

    directory = tmp_path / "studies" / "growing"
    environment = {**os.environ, "GAZEDASH_STUDIES": str(directory.parent)}
    write_files(tmp_path, {"span.csv": "id,span\np1,4\np2,6\np3,5\np4,7\np5,3\n"})
    with run_gazedash("serve", env=environment) as url:
        page = ImportPage(dashboard, url)
        page.upload("exports", *map(write_samples, ["p1", "p2", "wrong9"]))
        page.page.get_by_role("listitem").filter(has_text="wrong9.csv").get_by_text(
            "Remove"
        ).click()
        expect(page.get_fact("People")).to_have_text("2 (p1, p2)")
        page.enter_text("Screen, in pixels", "1920 x 1080")
        expect(page.get_fact("Screen")).to_have_text("1920 × 1080")
        page.page.once("dialog", lambda dialog: dialog.dismiss())
        with page.page.expect_event("dialog"):
            page.page.evaluate("setTimeout(() => gazedash.navigate('/import?study=other'))")
        page.save("Growing", "Save and draw AOIs")
        editor = AoiEditor(dashboard).wait_until_ready()
        editor.draw_aoi("left", "target", (20, 20, 900, 1000))
        editor.save()
        dashboard.close_page()
    before, aois = load_study(directory, warn=False), (directory / "aois.csv").read_bytes()

    with run_gazedash("serve", env=environment) as url:
        page = ImportPage(dashboard, urljoin(url, "/edit?study=growing"))
        page.upload("exports", *map(write_samples, ["p3", "p4", "p5"]))
        expect(get_changes(page)).to_contain_text("Added: 3 participants (p3, p4, p5)")
        page.upload("measures", tmp_path / "span.csv")
        expect(get_changes(page)).to_contain_text("span: 5 values added")
        assert len(load_study(directory, warn=False).participant_ids) == 2
        page.press("Save the changes")
        expect(page.main).to_contain_text("The changes are saved")
        page.select_option("Participants to delete", "p1")
        expect(get_changes(page)).to_contain_text("Removed: 1 participant (p1)")
        page.press("Save the changes")
        page.press("Undo the last change")
        expect(page.main).to_contain_text("The last change is undone")
        dashboard.close_page()

    study = load_study(directory, warn=False)
    assert study.measures["span"].to_dict() == {"p1": 4, "p2": 6, "p3": 5, "p4": 7, "p5": 3}
    assert (directory / "aois.csv").read_bytes() == aois
    assert study.fixations.groupby("participant")["aoi"].count().all()
    first_fixations = study.select_participants(np.isin(study.participant_ids, ["p1", "p2"]))
    pd.testing.assert_frame_equal(first_fixations.fixations, before.fixations)
    record = (directory / "import.txt").read_text("utf-8")
    assert all(text in record for text in ("p1.csv", "p5.csv", "I-VT"))
    assert "I-VT" in study.config.fixation_detection and "Removed" not in record


@pytest.mark.slow
def test_autism_scenes_to_group_report(dashboard, empty_server, shared):
    url, _ = empty_server
    source = shared / "studies" / "autism-scenes"
    screen = "{} x {}".format(*load_study(source, warn=False).gaze.screen)
    page = ImportPage(dashboard, url)
    page.upload("exports", source / "fixations.csv")
    expect(page.get_fact("Fixations")).to_contain_text("33,580")
    page.upload("measures", source / "participants.csv")
    expect(page.get_fact("Groups")).to_contain_text("group (ASD, TD)")
    page.enter_text("Screen, in pixels", screen)
    expect(page.get_fact("Screen")).to_have_text(screen.replace("x", "×"))
    page.save("Autism", "Save and draw AOIs")  # the Study page would run 1,000 permutations

    settings = {"shuffles": 39, "model_shuffles": 0, "splits": 2, "folds": 3}
    dashboard.navigate(url, "groups", study="autism", **settings)
    verdict = page.page.locator(".card.answer .lead").first.inner_text(timeout=REPORT_TIMEOUT_MS)
    assert "ASD" in verdict and "TD" in verdict
    page.page.get_by_role("button", name="Report", exact=True).click()
    with page.page.expect_download(timeout=REPORT_TIMEOUT_MS) as download:
        page.press("Save the report")
    report_path = download.value.path().rename(download.value.path().with_suffix(".html"))
    page.page.goto(report_path.as_uri())
    expect(page.page.locator("body")).to_contain_text(verdict)
