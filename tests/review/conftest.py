import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import ce_core
from tests.support.fakes import inked_page, pdf_of

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]


@pytest.fixture(scope="module")  # not the session: Playwright holds this thread's event loop while it runs
def browser():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        pytest.skip("needs Chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a file. Afterwards it checks that the page ran without error and fetched nothing."""
    trouble = []
    context = browser.new_context(offline=True, viewport={"width": 1400, "height": 900})
    context.on("weberror", lambda error: trouble.append(error.error))
    context.on("console", lambda message: trouble.append(message.text))
    context.on("request", lambda request: request.url.startswith(("file:", "blob:")) or trouble.append(request.url))

    def open_file(path):
        tab = context.new_page()
        tab.goto(path.as_uri())
        return tab

    yield open_file
    context.close()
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
