import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import ce_core
from tests.support.fakes import inked_page, pdf_of

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
DESK = {"width": 1400, "height": 900}
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]


@pytest.fixture(scope="module")  # not the session: Playwright holds this thread's event loop while it runs
def window():
    """A tab, and a list of the errors and fetches in its window. Tests share the tab, since a new one is slow."""
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        pytest.skip("needs Chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        trouble, browser = [], playwright.chromium.launch(executable_path=path, args=OFFLINE)
        context = browser.new_context(offline=True, viewport=DESK)
        context.on("weberror", lambda error: trouble.append(error.error))
        context.on("console", lambda message: trouble.append(message.text))
        context.on("request", lambda asked: asked.url.startswith(("file:", "blob:")) or trouble.append(asked.url))
        yield context.new_page(), trouble


@pytest.fixture
def visit(window):
    """Opens a file in the tab, or in a new one. Afterwards it checks that no page had an error or fetched anything."""
    first, trouble = window
    trouble.clear()

    def open_file(path, new_tab=False):
        tab = first.context.new_page() if new_tab else first
        tab.goto(path.as_uri())
        return tab

    yield open_file
    for tab in first.context.pages[1:]:
        tab.close()
    first.evaluate("localStorage.clear(), sessionStorage.clear()")
    first.set_viewport_size(DESK)
    first.emulate_media(color_scheme="light")
    assert trouble == []


@pytest.fixture
def scan(tmp_path):
    (path := tmp_path / "ledger.pdf").write_bytes(pdf_of([inked_page()]))
    return path


@pytest.fixture
def review(visit, tmp_path):
    def open_report(pages, name="report.html", **options):
        ce_core.write_report(pages, tmp_path / name, **options)
        tab = visit(tmp_path / name)
        expect(tab.locator("#title")).not_to_be_empty()
        return tab

    return open_report
