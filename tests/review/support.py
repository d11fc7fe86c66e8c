"""Pages to review, and ways to look at the review page."""

import json

from playwright.sync_api import expect

import ce_core
from tests.support.fakes import FakeReader

TRUTH = "𝒜 harbour ledger lists 480 barrels.\n\nThe second ship brought salt and timber from the north."
MISREAD = TRUTH.replace("480", "430").replace("salt", "silt")
OTHER = "Tide tables for the northern coast, printed in the spring."


def read(source, *replies, **options):
    readers = [FakeReader(name, reply) for name, reply in zip(("alpha", "beta"), replies, strict=True)]
    return list(ce_core.Pipeline(readers, **options).read(source))


def downloaded(tab, path):
    with tab.expect_download() as download:
        tab.click("#download")
    download.value.save_as(path)
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def current(tab, text):
    expect(tab.locator(".word.current")).to_have_text(text)


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)
