import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from gazedash.simulate import simulate_test, write_simulated
from gazedash.study import assemble, load_study, read_aois, save_study
from gazedash.study.geometry import BOX, parse_points
from tests.browser.aoi_editor import AoiEditor
from tests.browser.driver import run_gazedash

SIZE = {"people": 14, "items": 3}
MANUAL_AOIS = """item,aoi,role,left,top,right,bottom,participant,remark
item01,<b>stem</b>,question,100,100,900,500,,checked
item01,left,target,100,600,500,850,,first try
item01,left,distractor,,,,,p03,swapped
item02,left,target,100,600,500,850,,
"""


@pytest.fixture(scope="module")
def aoi_server(tmp_path_factory):
    root = tmp_path_factory.mktemp("aois")
    write_simulated(root / "drawn", "test", **SIZE)
    shutil.copy(root / "drawn" / "aois.csv", root / "true.csv")
    tables = simulate_test(**SIZE)
    fixations = assemble(tables).fixations.drop(columns="role")
    save_study(replace(tables, fixations=fixations, aois=None), root / "named")
    shutil.copytree(root / "named", root / "positioned")
    (root / "positioned" / "stimuli").mkdir()
    for item in ("item01", "item02"):
        Image.new("RGB", (400, 200), "wheat").save(root / "positioned" / "stimuli" / f"{item}.png")
    with run_gazedash("serve", root / "drawn", root / "named", root / "positioned") as url:
        yield url, root


@pytest.fixture
def open_editor(aoi_server, dashboard):
    """Open the editor on a study with this aois.csv, and return it with the study's directory."""
    url, root = aoi_server

    def open_editor(aois=None, study="drawn"):
        (root / study / "aois.csv").unlink(missing_ok=True)
        if aois:
            (root / study / "aois.csv").write_text(aois)
        return AoiEditor(dashboard.open(url, "aois", study=study)).wait_until_ready(), root / study

    return open_editor


def read_saved_aois(directory, item="item01"):
    rows = read_aois(directory)
    return rows[(rows["item"] == item) & rows["participant"].isna()].set_index("aoi")


def test_drawn_shapes_and_shares_match_saved_study(open_editor):
    editor, directory = open_editor()
    expect(editor.page.locator("#aoi-answer")).to_contain_text("AOIs hold 0.0%")
    corners = [(600, 620), (1300, 640), (1320, 860), (620, 850)]
    editor.draw_aoi("stem", "question", (1150, 450, 300, 200))
    editor.draw_aoi("first", "target", (150, 640, 370, 850), "Ellipse")
    editor.draw_aoi("rest", "distractor", corners, "Polygon")
    shares = {
        name: editor.get_row(name).locator(".share").inner_text() for name in ("first", "rest")
    }
    answer = editor.page.locator("#aoi-answer .lead").inner_text()
    assert not (directory / "aois.csv").exists()
    editor.save()

    rows = read_saved_aois(directory)
    assert rows["shape"].tolist() == ["rectangle", "ellipse", "polygon"]
    assert rows["role"].tolist() == ["question", "target", "distractor"]
    boxes = [[300, 200, 1150, 450], [150, 640, 370, 850]]
    np.testing.assert_allclose(rows[BOX][:2], boxes, atol=3)
    np.testing.assert_allclose(parse_points(rows.loc["rest", "points"]), corners, atol=3)
    fixations = load_study(directory, warn=False).fixations
    item_aois = fixations[fixations["item"] == "item01"]["aoi"]
    assert shares == {name: f"{(item_aois == name).mean():.1%}" for name in shares}
    assert item_aois.notna().mean() > 0.5
    assert f"hold {item_aois.notna().mean():.1%} of the {len(item_aois):,} fixations" in answer
    assert f"{fixations['aoi'].notna().mean():.1%} over all items" in answer


def test_edits_preserve_participant_rows_and_extra_columns(open_editor):
    editor, directory = open_editor(MANUAL_AOIS)
    expect(editor.page.locator("#aoi-answer")).to_contain_text("separate rows for 1 participant")
    expect(editor.canvas).to_contain_text("<b>stem</b>")
    editor.drag_mouse(300, 700, 400, 720)
    editor.drag_mouse(600, 870, 700, 800)  # the corner that was just moved there
    editor.enter_text(editor.get_row("left").get_by_label("Name"), "A")
    editor.get_row("<b>stem</b>").get_by_label("Delete").click()
    editor.click_button("Undo")
    editor.open_item("item02")
    editor.get_row("left").get_by_label("Delete").click()
    editor.save()

    np.testing.assert_allclose(
        read_saved_aois(directory).loc["A", BOX].tolist(), [200, 620, 700, 800], atol=4
    )
    rows = pd.read_csv(directory / "aois.csv", keep_default_na=False)
    assert rows[["item", "aoi", "role", "participant", "remark"]].to_numpy().tolist() == [
        ["item01", "<b>stem</b>", "question", "", "checked"],
        ["item01", "A", "target", "", "first try"],
        ["item01", "A", "distractor", "p03", "swapped"],
    ]


def test_keyboard_editing_and_field_validation(open_editor):
    editor, directory = open_editor()
    keyboard = editor.page.keyboard
    editor.page.get_by_label("Add rectangle").press("Enter")
    for text in "stem", "q", "", "1000", "20", "30", "40":  # the blank passes over Delete
        keyboard.type(text)
        keyboard.press("Tab")
    expect(editor.get_row("stem")).to_contain_text("right more than left")
    editor.click_button("Save")
    expect(editor.message).to_contain_text("first correct the fields of stem")
    editor.enter_text(editor.get_row("stem").get_by_label("right"), 1200.5)
    editor.canvas.press("Shift+ArrowDown")
    editor.page.get_by_label("Add polygon").press("Enter")
    keyboard.type("stem\n")
    expect(editor.get_row("stem").last).to_contain_text("One of 2 parts")
    editor.canvas.press("Delete")
    editor.save()
    assert read_saved_aois(directory)[["role", *BOX]].to_numpy().tolist() == [
        ["question", 1000, 30, 1200.5, 50]
    ]


def test_copied_layout_and_answer_key_set_roles(open_editor, aoi_server):
    expected = pd.read_csv(aoi_server[1] / "true.csv")
    editor, directory = open_editor(expected[expected["item"] == "item01"].to_csv(index=False))
    editor.copy_to_all()
    editor.set_targets()
    editor.save()
    assert read_aois(directory)["role"].tolist() == expected["role"].tolist()

    editor.set_targets("item;answer\nitem01;e\n2;A\nitem03;Z\n")
    expect(editor.dialog).to_contain_text("No AOI has the name of 1 answer (Z in item03)")
    editor.dialog.get_by_role("button", name="Accept '2' as 'item02'").click()
    expect(editor.dialog).to_contain_text("Set the target of 2 items")
    editor.click_button("Close")
    editor.copy_to_all()
    editor.save()
    targets = read_aois(directory).query("role == 'target'")["aoi"].tolist()
    assert targets == ["E", "A", expected.query("role == 'target'")["aoi"].iloc[2]]


def test_unsaved_changes_and_conflicts_need_confirmation(request, open_editor):
    editor, directory = open_editor(MANUAL_AOIS)
    page, dialog_types = editor.page, []

    def dismiss_dialog(dialog):
        dialog_types.append(dialog.type)
        dialog.dismiss()

    page.on("dialog", dismiss_dialog)
    request.addfinalizer(lambda: page.remove_listener("dialog", dismiss_dialog))
    editor.drag_mouse(300, 700, 400, 700)
    page.get_by_role("link", name="Scores").click()
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    editor.open_item("item02")
    assert dialog_types == ["confirm", "beforeunload"]
    expect(page.locator("#aoi-unsaved")).to_have_text("Unsaved changes in 1 item.")

    concurrent_edit = MANUAL_AOIS.replace("900,500", "901,500").replace(
        "item02,left", "item02,theirs"
    )
    (directory / "aois.csv").write_text(concurrent_edit)
    editor.click_button("Save")
    expect(editor.message).to_contain_text("item01 were changed elsewhere")
    assert (directory / "aois.csv").read_text() == concurrent_edit
    editor.click_button("Replace them with mine")
    expect(editor.message).to_contain_text("Saved")
    assert read_saved_aois(directory).loc["left", "left"] == pytest.approx(200, abs=4)
    assert read_saved_aois(directory, "item02").index.tolist() == ["theirs"]


def test_aoi_column_allows_only_role_edits(open_editor):
    outline = "item,aoi,left,top,right,bottom\nitem01,question,0,0,9,9\n"
    editor, directory = open_editor(outline, study="named")
    expect(editor.page.locator("#aoi-answer")).to_contain_text("Only roles matter here")
    expect(editor.page.get_by_role("button", name="Rectangle", exact=True)).to_be_hidden()
    editor.get_row("question").get_by_label("Role").select_option("question")
    editor.copy_to_all()
    editor.save()
    fixations = load_study(directory, warn=False).fixations
    assert (fixations["aoi"] == "question").equals(fixations["role"] == "question")


def test_new_shape_starts_at_previous_corner(open_editor):
    editor, directory = open_editor()
    editor.drag_mouse(100, 100, 500, 400)
    editor.drag_mouse(500, 400, 900, 700)
    editor.save()
    expected = [[100, 100, 500, 400], [500, 400, 900, 700]]
    np.testing.assert_allclose(read_saved_aois(directory)[BOX], expected, atol=3)


def test_participant_overrides_and_time_limits(open_editor):
    editor, directory = open_editor(MANUAL_AOIS)
    editor.enter_text(editor.get_row("<b>stem</b>").get_by_label("until (ms)"), 800)
    participant_select = editor.page.get_by_role("combobox", name="Participant")
    participant_select.select_option("p03")
    expect(editor.get_row("left").get_by_label("Role")).to_have_value("distractor")
    editor.get_row("left").get_by_label("Delete").click()
    expect(editor.get_row("left").get_by_label("Role")).to_have_value("target")
    participant_select.select_option("p05")
    editor.wait_until_ready().get_row("<b>stem</b>").get_by_label("Role").select_option("other")
    editor.enter_text(editor.get_row("left").get_by_label("right"), 1300)
    share = editor.get_row("left").locator(".share").inner_text()
    editor.save()

    rows = read_aois(directory).query("item == 'item01'")
    cells = rows[["aoi", "participant", "role", "right", "end_ms"]].astype(object).fillna("")
    assert cells.to_numpy().tolist() == [
        ["<b>stem</b>", "", "question", 900, 800],
        ["left", "", "target", 500, ""],
        ["<b>stem</b>", "p05", "other", "", ""],
        ["left", "p05", "target", 1300, ""],
    ]
    fixations = load_study(directory, warn=False).fixations
    aois = fixations.query("item == 'item01' and participant == 'p05'")["aoi"]
    assert share == f"{(aois == 'left').mean():.1%}" != "0.0%"


@pytest.mark.parametrize(
    ("button", "expected_left"), [("Merge theirs and mine", 150), ("Keep theirs", 100)]
)
def test_conflict_resolution_keeps_the_other_edit(open_editor, button, expected_left):
    editor, directory = open_editor(MANUAL_AOIS)
    editor.enter_text(editor.get_row("left").get_by_label("left", exact=True), 150)
    editor.open_item("item02")
    editor.get_row("left").get_by_label("Delete").click()
    (directory / "aois.csv").write_text(MANUAL_AOIS.replace("900,500", "901,500"))
    editor.click_button("Save")
    editor.click_button(button)
    editor.save()
    rows = read_saved_aois(directory)
    assert (rows.loc["left", "left"], rows.loc["<b>stem</b>", "right"]) == (expected_left, 901)
    assert read_aois(directory)["item"].tolist() == ["item01"] * 3


def test_image_position_and_switch_to_outlines(open_editor):
    editor, directory = open_editor(study="positioned")
    editor.click_button("Move the picture")
    left, top, width, height = load_study(directory, warn=False).get_stimulus_box("item01")
    editor.drag_mouse(left + width, top + height, left + 600, top + 100)
    editor.drag_mouse(left + 50, top + 50, 150, 250)
    editor.click_button("Use for all of this size")
    editor.save()
    boxes = load_study(directory, warn=False).stimulus_boxes
    np.testing.assert_allclose(boxes["item01"], (100, 200, 600, 300), atol=4)
    assert boxes["item02"] == boxes["item01"] and boxes["item01"].width == pytest.approx(
        2 * boxes["item01"].height
    )

    editor.page.once("dialog", lambda dialog: dialog.accept())
    editor.click_button("Draw my own AOIs instead…")
    expect(editor.message).to_contain_text("Outlines decide now", timeout=60_000)
    editor.wait_until_ready().draw_aoi("chart", "question", (100, 200, 700, 500))
    editor.save()
    assert load_study(directory, warn=False).gaze.aoi_names == ("chart",)
