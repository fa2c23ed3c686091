"""A page object for the AOI editor. Positions are in the study's pixels."""

from playwright.sync_api import expect


class AoiEditor:
    def __init__(self, dashboard):
        self.page = dashboard.page
        self.canvas = self.page.locator(".aoi-canvas")
        self.message = self.page.locator("#aoi-message")
        self.dialog = self.page.get_by_role("dialog")

    def wait_until_ready(self):
        """Wait for the editor, and for the shares to follow the last change."""
        self.page.locator('#aoi-editor[aria-busy="false"]').wait_for()
        return self

    def click_button(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def open_item(self, item):
        self.page.get_by_role("combobox", name="Item").select_option(item)
        self.wait_until_ready()

    def get_row(self, name):
        return self.page.locator(".aoi-list").get_by_role("group", name=name, exact=True)

    def to_window_coordinates(self, x, y):
        return self.canvas.evaluate(
            """(canvas, point) => {
                const {x, y} = new DOMPoint(...point).matrixTransform(canvas.getScreenCTM());
                return [x, y];
            }""",
            [x, y],
        )

    def drag_mouse(self, x0, y0, x1, y1):
        self.page.mouse.move(*self.to_window_coordinates(x0, y0))
        self.page.mouse.down()
        self.page.mouse.move(*self.to_window_coordinates(x1, y1), steps=3)
        self.page.mouse.up()
        self.wait_until_ready()

    def draw_aoi(self, name, role, outline, shape="Rectangle"):
        """`outline` is left, top, right and bottom, or a polygon's corners."""
        self.click_button(shape)
        if shape == "Polygon":
            for corner in [*outline, outline[0]]:
                self.page.mouse.click(*self.to_window_coordinates(*corner))
        else:
            self.drag_mouse(*outline)
        self.page.locator(".aoi.selected").get_by_label("Role").select_option(role)
        self.enter_text(self.page.locator(".aoi.selected").get_by_label("Name"), name)

    def enter_text(self, field, text):
        field.fill(str(text))
        field.press("Enter")
        self.wait_until_ready()

    def copy_to_all(self):
        self.click_button("Copy to other items…")
        self.click_button("All")
        self.dialog.get_by_role("button", name="Copy to").click()
        self.wait_until_ready()

    def set_targets(self, key=None):
        """From lines of `item,answer` under that header, or from what trials.csv implies."""
        self.click_button("Targets from an answer key…")
        if key is not None:
            self.dialog.get_by_role("textbox").fill(key)
        self.click_button("Set targets")
        expect(self.message).to_contain_text("Set the target")
        self.wait_until_ready()

    def save(self):
        self.click_button("Save")
        expect(self.message).to_contain_text("Saved", timeout=60_000)
        self.wait_until_ready()
