"""Records as a form, from the browser through to the corrected record. In a real browser."""

import json
from dataclasses import replace
from typing import Literal

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from pydantic import BaseModel, Field

import ce_core
from ce_core.cli.main import run
from tests.review.support import UNDO, VOUCH, answer, current, downloaded, press
from tests.support import records as shop
from tests.support.fakes import FakeReader, inked_page, pdf_of
from tests.support.records import INVOICE, ITEMS, Invoice, invoice, readers_of


def extract(scan, *replies, schema=Invoice):
    return list(ce_core.Pipeline(readers_of(*replies)).extract(scan, schema))


def fill(tab, name, text):
    tab.get_by_role("textbox", name=name, exact=True).click()
    tab.keyboard.type(text) if text else press(tab, "Delete")


def corrected(tab, records, path):
    downloaded(tab, path)
    [record] = ce_core.apply_corrections(records, path, on_error=pytest.fail)
    return record


def test_what_is_typed_in_a_field_is_its_value_and_reaches_the_table(review, scan, tmp_path):
    misread = invoice(price=72, total=1294.5, vendor='"Harbour"')
    tab = review(records := extract(scan, misread, INVOICE, misread))
    for name, text in [("Items, row 2, Price", "12"), ("Total", "1,234.50"), ("Date", ""), ("Vendor", 'C:\\new "H"')]:
        fill(tab, name, text)
    expect(tab.locator("#checks")).to_contain_text("Total is left for Python to read")
    press(tab, VOUCH)
    fixed = corrected(tab, records, tmp_path / "out")
    assert (fixed.status, fixed.value) == ("corrected", invoice(vendor='C:\\new "H"', date=None))
    [table] = ce_core.export_results([fixed], tmp_path, format="csv")
    assert '"C:\\new ""H"""' in table.read_text(encoding="utf-8")


def test_rows_are_added_and_removed_and_python_runs_the_failed_check_again(review, scan, tmp_path, capsys):
    wrong = invoice(items=[ITEMS[0], ITEMS[2], {"name": "Subtotal", "price": 1234.5}])
    ce_core.save_results(extract(scan, wrong, wrong), results := tmp_path / "records.jsonl")
    tab = review(ce_core.load_results(results))
    expect(tab.locator("#checks")).to_have_text("Fails a check: the items do not add up to the total")
    tab.get_by_label("Remove Items, row 3").dblclick()
    tab.get_by_label("Add a row below Items, row 1").click()
    expect(tab.locator("#checks")).to_contain_text("Items, row 2, Price must be filled in")
    tab.keyboard.type("Rope\ntwelve")
    expect(tab.locator("#checks")).to_contain_text("Items, row 2, Price must be a number")
    press(tab, "Escape")
    tab.keyboard.type("12")
    tab.click("text=Add a row")  # and leave it blank
    tab.reload()
    expect(tab.locator("tfoot")).to_contain_text("Sum 1234.5")
    expect(tab.locator("#checks")).to_contain_text("This page can't check that again, but ce-ocr correct --schema")
    assert Axe().run(tab, options={"resultTypes": ["violations"], "preload": False}).violations_count == 0
    downloaded(tab, first := tmp_path / "first.jsonl")

    command = ["correct", str(results), str(first), "-o", str(tmp_path / "new.jsonl")]
    assert run(command) == 0 and "still disputed: the record is not valid" in " ".join(capsys.readouterr().err.split())
    assert run([*command, "--schema", f"{shop.__file__}:Invoice"]) == 0
    [fixed] = ce_core.load_results(tmp_path / "new.jsonl")
    assert (fixed.status, fixed.value) == ("corrected", INVOICE)
    assert [at for at, field in fixed.fields.items() if field.reviewed] == ["/items/1/name", "/items/1/price"]

    tab.get_by_label("Remove Items, row 2").click()
    tab.get_by_label("Restore Items, row 3").click()
    downloaded(tab, second := tmp_path / "second.jsonl")
    assert next(ce_core.apply_corrections(ce_core.load_results(results), [first, second])).value == wrong


class Party(BaseModel):
    name: str
    parent: "Party | None" = None


class Card(BaseModel):
    kind: Literal["book", "map"]
    on_loan: bool
    year: int = Field(ge=1400)
    shelf: str | None = Field(None, pattern="^[A-Z]")
    owner: Party | None = None
    tags: list[str] = []


def test_a_record_that_nobody_could_read_is_typed_in_and_becomes_truth(review, scan, tmp_path):
    tab = review(records := extract(scan, "No.", "No.", schema=Card))
    for name, text in [("Kind", "atlas"), ("Year", "190"), ("Shelf", "b2")]:
        fill(tab, name, text)
    faults = ["Kind must be one of book, map", "On Loan must be filled in", "at least 1400", "Shelf must match"]
    expect(tab.locator("#checks .fails")).to_contain_text(faults)
    press(tab, UNDO, "Shift+Tab", "End", "6", "Shift+Tab", "ArrowDown", "Shift+Tab", "ArrowDown")
    tab.locator("fieldset textarea").first.fill("1066")
    tab.click("text=Add a row")
    tab.keyboard.type("12")
    press(tab, VOUCH)
    expect(tab.locator("#checks .fails")).to_have_count(0)
    typed = {"kind": "book", "on_loan": True, "year": 1906, "owner": {"name": "1066"}, "tags": ["12"]}
    fixed = corrected(tab, records, tmp_path / "out")
    assert (fixed.status, fixed.reviewed, fixed.value) == ("corrected", True, typed)
    assert json.loads(json.loads((tmp_path / "out").read_text())["truth"]) == typed

    answer(tab, yes=True)
    tab.click("#reset")
    tab.set_input_files("#file", tmp_path / "out")
    tab.click("#message button")
    assert corrected(tab, records, tmp_path / "again") == fixed


def test_a_record_of_several_pages_shows_each_field_on_its_own_page(review, tmp_path):
    (scan := tmp_path / "bill.pdf").write_bytes(pdf_of([inked_page(), inked_page().rotate(180), inked_page()]))
    parts = [{"vendor": "Harbour Stores", "items": ITEMS[:1]}, {"items": ITEMS[1:2]}, {"items": ITEMS[2:]}]
    totals = {"a": 1234.5, "b": 1284.5}

    def reader(name):
        replies = [*parts[:2], parts[2] | {"total": totals[name]}]
        return FakeReader(name, lambda image, prompt: json.dumps(replies[image.origin.index]))

    [record] = ce_core.Pipeline(list(map(reader, totals)), locate=False).extract(scan, Invoice, per="document")
    words = tuple(replace(word, box=ce_core.Box(0.1, 0.1, 0.5, 0.2)) for word in record.words)
    tab = review([record.model_copy(update={"words": words})], max_images=2)
    expect(tab.locator("#title")).to_contain_text("bill.pdf, pages 1–3")
    current(tab, "1234.5")
    expect(tab.locator("#scans")).to_have_value("2")
    expect(tab.locator("#mark")).to_be_visible()
    expect(tab.locator(".rows .crop")).to_have_text(["p. 1", "p. 3"])  # the page with a doubt gets its scan first
    tab.get_by_label("Items, row 2, Price").click()
    expect(tab.locator("#scans")).to_have_value("1")
    expect(tab.locator("#scan p")).to_contain_text("Scans are included for the worst 2")


def test_free_edits_of_the_json_from_an_earlier_release_are_kept_as_text(review, scan, tmp_path):
    tab = review(records := extract(scan, INVOICE, INVOICE))
    start = records[0].text.index('"date"')
    edit = {"start": start, "end": records[0].text.index('"items"'), "text": ""}
    line = {
        "version": 2,
        "source": str(scan),
        "question": records[0].question,
        "text": records[0].text,
        "edits": [edit],
    }
    (tmp_path / "old").write_text(json.dumps(line))
    tab.set_input_files("#file", tmp_path / "old")
    expect(tab.locator("#text")).to_contain_text('"vendor": "Harbour Stores", "items"')
    assert "date" not in corrected(tab, records, tmp_path / "out").value
