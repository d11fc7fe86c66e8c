"""Settling words with the keyboard, and never losing that work. In a real browser."""

import json

import pytest
from playwright.sync_api import expect

import ce_core
from tests.review.support import MISREAD, TRUTH, current, downloaded, press, read

THREE = MISREAD.replace("timber", "tinder")


def reads(tab, text):
    expect(tab.locator("#text")).to_have_js_property("textContent", text)


def test_one_key_settles_and_moves_on_and_the_count_goes_down(review, scan, tmp_path):
    tab = review(read(scan, MISREAD, TRUTH))
    press(tab, "n", "2")
    current(tab, "silt")
    expect(tab.locator("#left")).to_have_text("1 doubt left")
    press(tab, "Enter")
    expect(tab.locator("#message")).to_contain_text("No doubt is left")
    [line] = downloaded(tab, tmp_path / "out")
    assert [(MISREAD[e["start"] : e["end"]], e["text"]) for e in line["edits"]] == [("430", "480"), ("silt", "silt")]
    assert "truth" not in line


def test_each_step_is_undone_and_redone_and_so_is_clearing_the_page(review, scan):
    tab = review(read(scan, THREE, TRUTH))
    press(tab, "n")
    for left in (2, 1, 0):
        press(tab, "2")
        expect(tab.locator("#left")).to_contain_text(f"{left} doubt")
    press(tab, "Control+z")
    expect(tab.locator(".word.changed")).to_have_count(2)
    press(tab, "Control+Shift+z")
    reads(tab, TRUTH)
    tab.click("#reset")
    reads(tab, THREE)
    tab.click("#undo")
    reads(tab, TRUTH)


def test_a_key_goes_to_the_focused_word_and_not_the_hovered_one(review, scan):
    tab = review(read(scan, MISREAD, TRUTH))
    press(tab, "n")
    tab.locator(".word", has_text="silt").hover()
    press(tab, "2")
    reads(tab, MISREAD.replace("430", "480"))


@pytest.mark.parametrize("typed", ["12.50", "25 kegs", "-7", "ſix"])
def test_typing_on_a_word_edits_it(review, scan, typed):
    tab = review(read(scan, MISREAD, TRUTH))
    press(tab, "n")
    current(tab, "430")
    if typed.isascii():
        tab.keyboard.type(typed)
    else:
        press(tab, "e")
        expect(tab.locator("#typed")).to_be_focused()
        tab.keyboard.insert_text(typed)
    press(tab, "Enter")
    reads(tab, MISREAD.replace("430", typed))
    expect(tab.locator("#checked")).not_to_be_checked()


def test_a_word_that_is_deleted_and_typed_anew_keeps_its_original_and_alternatives(review, scan, tmp_path):
    original = MISREAD.replace("\n", "\r\n")
    tab = review(read(scan, original, TRUTH.replace("\n", "\r\n")))
    press(tab, "n", "n", "E")
    expect(tab.locator("#editor")).to_be_focused()
    press(tab, "Backspace")
    tab.keyboard.type("sea malt")
    press(tab, "Escape")
    current(tab, "sea malt")
    expect(tab.locator("#choices bdi")).to_have_text(["silt", "salt"])
    reads(tab, original.replace("silt", "sea malt"))
    press(tab, "Control+z")
    reads(tab, original)


@pytest.mark.parametrize(("key", "field"), [("e", "#typed"), ("E", "#editor")])
def test_keys_during_composition_belong_to_the_input_method(review, scan, key, field):
    tab = review(read(scan, MISREAD, TRUTH))
    press(tab, "n", key)
    expect(tab.locator(field)).to_be_focused()
    keyboard = tab.context.new_cdp_session(tab)
    keyboard.send("Input.imeSetComposition", {"text": "gang", "selectionStart": 4, "selectionEnd": 4})
    press(tab, "Escape")
    expect(tab.locator(field)).to_be_focused()
    expect(tab.locator("#download")).to_be_disabled()
    keyboard.send("Input.insertText", {"text": "港"})
    press(tab, "Enter" if key == "e" else "Escape")
    reads(tab, MISREAD.replace("430", "港"))


def test_work_outlives_a_rebuilt_report_and_what_it_no_longer_lists_is_announced(review, scan, tmp_path):
    other = read(scan, TRUTH.replace("timber", "tinder"), TRUTH)[0].model_copy(update={"index": 1})
    tab = review([*read(scan, MISREAD, TRUTH, cache=tmp_path), other], max_images=0)
    press(tab, "n", "2", "j", "c")
    expect(tab.locator("#download")).to_contain_text("(2)")
    tab = review(read(scan, MISREAD, TRUTH, cache=tmp_path))
    reads(tab, MISREAD.replace("430", "480"))
    expect(tab.locator("#others")).to_contain_text("1 page that this report does not list")
    with tab.expect_download() as download:
        tab.click("#download-others")
    assert json.loads(download.value.path().read_text())["truth"] == other.text


def test_a_download_can_be_loaded_back_and_so_can_version_1(review, scan, tmp_path):
    tab = review(read(scan, MISREAD, TRUTH))
    press(tab, "n", "2")
    current(tab, "silt")
    [line] = downloaded(tab, path := tmp_path / "out.jsonl")
    tab.click("#reset")
    reads(tab, MISREAD)
    path.write_text(f"{json.dumps(line)}\n{json.dumps(line | {'text': 'another text'})}\n")
    tab.set_input_files("#file", path)
    expect(tab.locator("#message")).to_contain_text("Loaded 1 page. Not loaded: 1 page")
    reads(tab, MISREAD.replace("430", "480"))

    (old := tmp_path / "old.jsonl").write_text(json.dumps({"source": str(scan), "truth": TRUTH}), encoding="utf-8-sig")
    tab.set_input_files("#file", old)
    reads(tab, TRUTH)
    expect(tab.locator("#checked")).to_be_checked()


def test_two_tabs_keep_each_others_work(review, visit, scan, tmp_path):
    first, second = review(read(scan, MISREAD, TRUTH)), visit(tmp_path / "report.html")
    for tab, word in (first, "430"), (second, "silt"):
        tab.locator(".word", has_text=word).click()
        tab.click("#choices button >> nth=1")
        expect(first.locator(".word.changed").last).not_to_have_text(word)
    reads(first, TRUTH)
    first.click("#undo")
    reads(second, TRUTH.replace("480", "430"))


def test_hundreds_of_long_pages_are_saved_and_a_full_store_is_announced(review, scan, tmp_path):
    [page] = read(scan, TRUTH, TRUTH)
    long = page.model_copy(update={"text": TRUTH * 40})
    tab = review([long.model_copy(update={"index": n}) for n in range(232)], max_images=0)
    tab.keyboard.type("cj" * 230)
    expect(tab.locator("#download")).to_contain_text("(230)", timeout=60_000)
    tab.reload()
    expect(tab.locator("#download")).to_contain_text("(230)")
    expect(tab.locator("#unsaved")).to_be_hidden()
    fill = "for (let n = 2 ** 23; n >= 1; n /= 2) try { localStorage[n] = 'x'.repeat(n); } catch {}"
    tab.evaluate(f"() => {{ {fill} }}")
    press(tab, "c")
    expect(tab.locator("#unsaved")).to_be_visible()
    assert len(downloaded(tab, tmp_path / "out")) == 231


def test_what_was_settled_before_is_no_doubt_in_the_next_report(review, scan, tmp_path):
    pages = read(scan, MISREAD, TRUTH)
    tab = review(pages)
    press(tab, "n", "2")
    current(tab, "silt")
    downloaded(tab, tmp_path / "out")
    expect(review(ce_core.apply_corrections(pages, tmp_path / "out")).locator("#left")).to_have_text("1 doubt left")
