"""Finding things on the dashboard's pages, and doing there what a person would."""

import codecs
import csv
import re
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.harness import until

DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
# The share of a canvas's pixel columns in which one of the style sheet's colours is drawn.
COVERED = """async (canvas, color) => {
  const wanted = (await import("./assets/charts/colors.js")).channels(`var(--${color})`);
  await new Promise(requestAnimationFrame);
  const { width, height } = canvas;
  const copy = new OffscreenCanvas(width, height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, width, height);
  const columns = new Set();
  for (let n = 0; n < data.length; n += 4) {
    const matches = wanted.every((value, channel) => Math.abs(value - data[n + channel]) < 6);
    if (matches && data[n + 3] > 100) columns.add((n / 4) % width);
  }
  return columns.size / width;
}"""


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    return page.get_by_label(name, exact=True)


def tile(within, label):
    return within.locator(f'.tile:has(> span:has-text("{label}")) > b')


def drop(page, files):
    """`files` has each one's text by its name."""
    page.evaluate(DROP, files)


def saved_predictions(page, table="customers", threshold=""):
    """The rows of the file that the page saves for a German table, with points for its decimal commas."""
    with page.expect_download() as download:
        button(page, "Download the predictions").click()
    assert download.value.suggested_filename == f"{table}-predictions{threshold}.csv"
    saved = download.value.path()
    assert saved.read_bytes().startswith(codecs.BOM_UTF8), "Excel would spoil its accents"
    return list(csv.DictReader(saved.read_text("utf-8-sig").replace(",", ".").splitlines(), delimiter=";"))


def expect_drawn(page, name, color, share=0.0):
    """Waits until that colour covers more than this share of a chart's width."""
    until(lambda: covered(page, name, color) > share, 60, every=0.5)


def drawn_canvas(page, name):
    """A chart's canvas, which is still blank for two frames after it is put on the page."""
    plot = panel(page, name).locator("plot-area")
    until(lambda: plot.evaluate("(plot) => Boolean(plot.box)"))
    return plot.locator("canvas")


def covered(page, name, color):
    return panel(page, name).locator("canvas").evaluate(COVERED, color)


def expect_status(page, status):
    expect(page.locator(".page-head .status")).to_have_text(status)


def leave(page):
    """Ends what the page is doing, and keeps the dashboard loaded."""
    if page.locator("main").count():
        page.evaluate("location.hash = '#/nowhere'; document.querySelector('#toasts').replaceChildren()")
        expect(page.locator("main")).to_contain_text("There is no such page")


def visit(page, service, path):
    leave(page)
    page.goto(f"{service.url}/#/{path}")
    expect(page.get_by_text("There is no such page")).to_have_count(0)
    expect(page.locator("h1")).to_be_attached()
    expect(page.locator(".loading")).to_have_count(0)


def refusals(page):
    """Chromium logs each 4xx, and this takes those out of the errors."""
    statuses = [found[1] for error in page.errors if (found := re.search(r"status of (4\d\d)", error))]
    page.errors[:] = [error for error in page.errors if "status of 4" not in error]
    return set(statuses)


def shown_id(page, section):
    page.wait_for_url(re.compile(rf"#/{section}/\w+$"))
    return page.url.split("/")[-1]


@contextmanager
def held(page, method, pattern):
    """Keeps the first such request from the service until the block ends. Gives a way to wait for it."""
    routes = []

    def hold(route):
        if route.request.method == method and not routes:
            routes.append(route)
        else:
            route.fallback()

    page.route(pattern, hold)
    # Playwright calls `hold` only while it is itself being called.
    yield lambda: until(lambda: page.wait_for_timeout(20) or routes)
    routes[0].continue_()
