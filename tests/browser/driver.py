"""A server in its own process, and a page object for the dashboard."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

TIMEOUT_MS = 120_000
IS_IDLE = """() => document.body.dataset.page && !document.querySelector(
    `[data-state="new"], [data-state="stale"], [data-state="working"], [data-dash-is-loading],
    .dash-graph--pending`)"""
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
TO_WINDOW_COORDINATES = """(plot, [x, y]) => {
    const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
    return [box.left + xaxis._offset + xaxis.d2p(x), box.top + yaxis._offset + yaxis.d2p(y)];
}"""


def launch_chromium(playwright):
    """Launch the Chromium on PATH, or else Playwright's own."""
    paths = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    path = next(filter(None, paths), None)
    return playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


def run_gazedash(*arguments, port=0, precompute=False, **options):
    """Run `gazedash ARGUMENTS`, and yield the URL that it prints. Port 0 is any free port."""
    flags = [f"--port={port}", "--no-browser", *([] if precompute else ["--no-precompute"])]
    return run_server_module("gazedash", *arguments, *flags, **options)


@contextmanager
def run_server_module(module, *arguments, **options):
    """`options` go to `subprocess.Popen`."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline()).group()
        finally:
            process.kill()


class Dashboard:
    """`page` is Playwright's. `errors` collects console errors and requests to other hosts."""

    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._record_console_error)
        page.on("request", self._record_external_request)

    def _record_console_error(self, message):
        if message.type == "error":
            self.errors.append(message.text)

    def _record_external_request(self, request):
        url = urlsplit(request.url)
        if url.scheme not in ("data", "blob", "file") and url.hostname != "127.0.0.1":
            self.errors.append(f"request to {request.url}")

    def navigate(self, server, slug="", **query):
        self.page.goto(f"http://{urlsplit(server).netloc}/{slug}?{urlencode(query, doseq=True)}")
        return self

    def open(self, server, slug="", **query):
        return self.navigate(server, slug, **query).wait_until_idle()

    def close_page(self):
        """Call before a server stops, so that the page does not go on polling it."""
        self.page.goto("about:blank")

    def wait_until_idle(self):
        """Wait until nothing is loading or computing, and record failed panels as errors."""
        self.page.wait_for_function(IS_IDLE, timeout=TIMEOUT_MS, polling=50)
        self.errors += self.page.locator('[data-state="error"]').all_inner_texts()
        return self

    @contextmanager
    def expect_url_change(self):
        """Wrap an action that changes the URL, and wait for the page to follow it."""
        previous_url = self.page.url
        yield
        is_followed = """previous => location.href !== previous
            && `?${gazedash.query}` === location.search
            && `/${gazedash.page?.slug}` === location.pathname"""
        self.page.wait_for_function(is_followed, arg=previous_url, timeout=TIMEOUT_MS)
        self.wait_until_idle()

    @property
    def query(self):
        parameters = parse_qs(urlsplit(self.page.url).query)
        return {name: each[0] if len(each) == 1 else each for name, each in parameters.items()}

    def get_control(self, name):
        return self.page.locator(f'[data-control="{name}"]')

    def get_input(self, name):
        """Return the text box of a slider or a number field."""
        return self.get_control(name).locator("input:visible")

    def get_dropdown(self, name):
        return self.get_control(name).locator("button[aria-haspopup]")

    def enter_value(self, name, value):
        with self.expect_url_change():
            self.get_input(name).fill(str(value))
            self.get_input(name).blur()

    def press_slider_key(self, name, key="ArrowRight"):
        with self.expect_url_change():
            self.get_control(name).get_by_role("slider").press(key)

    def select_option(self, name, label):
        """Select an option by its label; in a multi-select, toggle it."""
        with self.expect_url_change():
            self.get_dropdown(name).click()
            menu = self.page.locator(".dash-dropdown-content")
            menu.wait_for()
            if (search := menu.locator("input[type=search]")).count():
                search.fill(label)
            menu.get_by_text(label, exact=True).click()
            self.page.keyboard.press("Escape")

    def toggle_switch(self, name):
        with self.expect_url_change():
            self.get_control(name).get_by_role("switch").click()

    def click_link(self, name):
        with self.expect_url_change():
            self.page.get_by_role("link", name=name, exact=True).click()

    def get_panel(self, name):
        return self.page.locator(f'[data-panel="{name}"]')

    def get_graph(self, name):
        return self.get_panel(name).locator(".js-plotly-plot")

    def get_text(self, name):
        return self.get_panel(name).inner_text()

    def get_stats(self, name):
        """Return the panel's formatted statistics, by label."""
        panel = self.get_panel(name)
        labels, values = (panel.locator(tag).all_inner_texts() for tag in ("dt", "dd"))
        return dict(zip(labels, values, strict=True))

    def get_traces(self, name):
        return self.get_graph(name).evaluate("plot => JSON.parse(JSON.stringify(plot.data))")

    def get_rows(self, name):
        """Return the table's formatted cells, by row."""
        read_cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        return self.get_panel(name).locator("tbody tr").evaluate_all(read_cells)

    def click_row(self, name, index=0):
        with self.expect_url_change():
            self.get_panel(name).locator("tbody tr").nth(index).click()

    def click_point(self, name, x, y):
        """Click a figure with the mouse, at data coordinates on its first axes."""
        graph = self.get_graph(name)
        graph.evaluate("plot => plot.scrollIntoView({block: 'nearest'})")
        left, top = graph.evaluate(TO_WINDOW_COORDINATES, [x, y])
        with self.expect_url_change():
            self.page.mouse.move(left, top)
            graph.locator(".hovertext").first.wait_for(state="attached")
            self.page.mouse.click(left, top)

    def download(self, name, tool):
        """Press a panel's SVG, PNG or CSV button, and return the path of the file."""
        with self.page.expect_download(timeout=TIMEOUT_MS) as download:
            self.get_panel(name).get_by_role("button", name=tool).click()
        return download.value.path()

    def run_panel(self, name):
        """Start an on-request panel, and wait for it."""
        self.get_panel(name).get_by_role("button", name="Run").click()
        self.page.locator(f'[data-panel="{name}"]:not([data-state="offer"])').wait_for()
        self.wait_until_idle()
