"""Which pages are taken from their text layer, and which go to the panel."""

import pytest

from ce_core import Alternative, Cause, Pipeline, local_readers
from ce_core.engines.digital import fonts, words
from ce_core.engines.digital.glyphs import glyphs_of
from ce_core.engines.reader import LocalReader
from ce_core.engines.recogniser import RapidOCR
from ce_core.engines.tesseract import installed_languages
from ce_core.pages.pdf import PdfPages
from ce_core.pages.source import open_source
from tests.support.digital import SENTENCES, bound, curves, embedded_font, lying_font, page, prose, text
from tests.support.fakes import FakeReader
from tests.support.placed import boxed_reading
from tests.support.scans import paper, pdf_picture, write

TEXT = "\n".join(SENTENCES)


def causes(result):
    return {doubt.cause for doubt in result.doubts}


def test_a_sound_page_is_accepted_without_a_call_and_says_what_was_checked(models):
    expert = FakeReader("expert", "What the expert saw")
    [result] = Pipeline(models, expert=expert, trust_text=True).read(page(prose()))
    assert (result.text, result.status, result.delta) == (TEXT, "accepted", 0)
    assert not any(reader.calls for reader in (*models, expert))
    assert result.notes == ("taken from the PDF's own text: two readings and the print confirm 11 of its 11 words",)
    assert 0.9 < result.confidence < 1
    assert result.words[0].box == pytest.approx((20 / 320, 0.149, 40.7 / 320, 0.213), abs=0.002)


def test_named_readers_get_every_page_by_default(models):
    assert next(Pipeline(models).read(page(prose()))).text == "What the models saw"
    assert not Pipeline([*models, *local_readers()]).estimate([page(prose())]).trusted_pages
    assert not Pipeline(text_layer=True).estimate([page(prose())]).trusted_pages  # there the layer is one vote


@pytest.mark.parametrize(("options", "trusted"), [({}, 1), ({"trust_text": False}, 0)], ids=str)
@pytest.mark.parametrize("readers", [lambda: None, lambda: local_readers(tesseract=False)], ids=["default", "given"])
def test_the_local_panel_trusts_by_default_and_needs_no_hint(readers, options, trusted):
    estimate = Pipeline(readers(), **options).with_threshold(0.1).estimate([page(prose())])
    assert (estimate.trusted_pages, estimate.digital_pages) == (trusted, 0)


@pytest.mark.parametrize(
    "texts",
    [
        {"7": "1"},  # beside a true 1
        {"3": "8", "8": "3"},
        {"6": "9", "9": "6"},
        {"k": "x"},
        {".": "0"},
        {".": ",", ",": "."},
        {"0": "O"},
        {"1": "l"},
        {"7": "中"},
        {"7": "*"},
        {"o": "\ue06f"},
    ],
    ids=ascii,
)
def test_the_print_outvotes_a_glyph_that_lies_and_only_its_words_are_doubted(read, models, texts):
    read(page(prose()))  # what is remembered of the honest font must not vouch for this one
    result = read(page(text("Harbour report", 20, 180) + prose("Own"), fonts=lying_font(texts)))
    assert (result.text, models[0].calls) == (f"Harbour report\n{TEXT}", [])
    doubted = [word for word in result.words if word.doubtful]
    assert all(word.alternatives[0].readers == ("text_layer",) for word in doubted)
    lying = {word for word in TEXT.split() if not texts.keys().isdisjoint(word)}
    assert lying <= {word.text for word in doubted} <= lying | {"tons."}  # to a Chinese 7, "tons." is the same word


@pytest.mark.parametrize(("printed", "given"), ["-+", "+-", "-7", "$£", "<>", "%4"])
def test_signs_are_checked(read, printed, given):
    line = f"It is {printed}450.00 now"
    assert read(page(prose() + text(line, 20, 100, "Own"), fonts=lying_font({printed: given}))).text.endswith(line)


@pytest.mark.parametrize(("printed", "given"), ["Mm", "mM", "eé"])
def test_a_letter_in_another_case_or_with_another_accent_is_doubted_but_kept(read, printed, given):
    line = "Mills metered 45 MW daily"
    result = read(page(prose() + text(line, 20, 100, "Own"), fonts=lying_font({printed: given})))
    lying = [word.replace(printed, given) for word in line.split() if printed in word]
    assert [word.text for word in result.words if word.doubtful] == lying


def misreading(monkeypatch, letters, as_digits):
    real, swap = RapidOCR.read, str.maketrans(letters, as_digits)
    monkeypatch.setattr(fonts, "_confirmed", set())
    monkeypatch.setattr(
        RapidOCR,
        "read",
        lambda *given: [[each._replace(text=each.text.translate(swap)) for each in line] for line in real(*given)],
    )


@pytest.mark.parametrize(
    ("base", "word", "letter", "digit"),
    [("Courier", "-O2", *"O0"), ("Courier", "x=l2", *"l1"), ("Helvetica", "CO2", *"O0"), ("Helvetica", "4-9", *"-0")],
)
def test_a_glyph_that_passes_for_a_digit_is_kept_unless_its_width_agrees(read, monkeypatch, base, word, letter, digit):
    misreading(monkeypatch, letter, digit)
    result = read(page(prose() + text(f"Use {word} here", 20, 100, "Own"), fonts=lying_font({}, base)))
    assert result.text.endswith(f"Use {word} here")


def test_a_letter_is_read_without_its_index_which_would_be_held_against_it():
    content = text("aK", 20, 100) + text("4", 34.7, 97, size=8) + text(",b", 39.2, 100)
    with open_source(page(content)) as source:
        [word] = words.grouped(glyphs_of(source.render(0, digital=True).digital))
    assert [glyph.text for glyph in fonts._around(word.glyphs[1], word, reach=6)] == ["a", "K"]


def test_a_large_bullet_is_no_doubt_and_no_part_of_its_item(read, monkeypatch):
    misreading(monkeypatch, "▶►", "  ")
    font, codes = embedded_font("▶")
    items = {110: "Salt", 94: "Tar", 78: "Rope"}
    lines = (text(codes("▶"), 20, y, "Own") + text(name, 36, y) for y, name in items.items())
    result = read(page(prose() + "".join(lines), fonts=font))
    assert result.markdown.endswith("- Salt\n- Tar\n- Rope")
    assert not any(word.doubtful for word in result.words)


def test_a_large_ornament_that_the_engine_does_not_see_is_doubted(read, monkeypatch):
    real = RapidOCR.read
    monkeypatch.setattr(fonts, "_confirmed", set())
    monkeypatch.setattr(
        RapidOCR, "read", lambda *given: [[each for each in line if each.text not in "&'"] for line in real(*given)]
    )
    result = read(page(prose() + text("Smith & Son\\251s", 20, 100)))
    assert [word.text for word in result.words if word.doubtful] == ["&"]


def test_a_digit_that_no_engine_can_write_is_neither_replaced_nor_vouched_for(read):
    word = read(page(prose() + text("Sum V", 20, 100, "Own"), fonts=lying_font({"V": "\u06f7"}))).words[-1]
    assert (word.text, word.confidence) == ("\u06f7", None)  # a Persian 7 looks like a V


def test_a_font_of_capitals_is_not_doubted(read):
    font = lying_font({each: each.lower() for each in "ARBOUDES"})
    result = read(page(prose() + text("HARBOUR DUES", 20, 100, "Own"), fonts=font))
    assert result.text.endswith("Harbour dues") and not any(word.doubtful for word in result.words)


@pytest.mark.parametrize("first", [ord("b"), 0x4E00], ids=["shifted", "Chinese"])
def test_a_page_in_a_garbled_font_goes_to_the_panel(read, first):
    font = lying_font({each: chr(first + at) for at, each in enumerate("abcdefghijklmnopqrstuvwxy")})
    result = read(page(text("Harbour report", 20, 180) + prose("Own"), fonts=font))
    assert result.text == "What the models saw"
    assert result.notes == ("the PDF's own text was not used: the codes of the font Helvetica are garbled",)


def test_a_few_words_in_a_garbled_font_are_read_from_the_print(read):
    font = lying_font({each: chr(ord(each) + 1) for each in "abcdefghijklmnopqrstuvwxy"})
    assert read(page(prose() + text("signed today", 20, 100, "Own"), fonts=font)).text.endswith("signed today")


def test_a_ligature_that_has_lost_a_letter_is_mended(read):
    font = lying_font({"\1": "f"}, differences="1/fi")
    result = read(page(prose() + text("The pro\\001t was con\\001rmed", 20, 100, "Own"), fonts=font))
    assert result.text.endswith("The profit was confirmed")


@pytest.mark.parametrize("lost", ".7")
def test_a_glyph_whose_text_is_a_blank_holds_its_number_back(lost):
    [result] = Pipeline().read(page(prose("Own"), fonts=lying_font({lost: " "})))
    assert result.status == "disputed"
    assert any("is cut off, or has no text" in note for note in result.notes)


def test_a_word_that_goes_on_out_of_sight_is_marked_and_doubted():
    [result] = Pipeline().read(page(prose() + text("Sum 1234567", 20, 100, setting="0 0 74.7 200 re W n")))
    assert (result.words[-1].text, result.words[-1].doubtful, result.status) == ("1234…", True, "disputed")


@pytest.mark.parametrize(
    ("shown", "pdfium"),
    [("(Total har) Tj 0 Tc -3.336 Tw ( bour) Tj", "har bour"), ("(Total harb) Tj -3.336 Tw ( our) Tj", "harb our")],
)
def test_the_print_decides_where_pdfium_parts_words_otherwise(read, shown, pdfium):
    word = read(page(f"BT /Helv 12 Tf 20 100 Td {shown} ET")).words[-1]
    assert (word.text, word.alternatives) == ("harbour", (Alternative(pdfium, ("pdfium",)),))
    assert 0.5 < word.confidence < read(page(prose())).words[0].confidence


def test_the_print_can_outvote_our_own_grouping(read, monkeypatch):
    monkeypatch.setattr(words, "_KERN", 0.5)
    result = read(page(text("harbour dues", 20, 100)))
    assert (result.text, result.words[0].alternatives[0].text) == ("harbour dues", "harbourdues")


def test_a_glyph_is_read_once_for_all_files(models, monkeypatch):
    calls, real = [], RapidOCR.read
    monkeypatch.setattr(fonts, "_confirmed", set())
    monkeypatch.setattr(RapidOCR, "read", lambda self, lines, view: calls.extend(lines) or real(self, lines, view))
    pipeline, sound = Pipeline(models, trust_text=True), page(prose())
    list(pipeline.read(sound))
    assert (for_one_page := len(calls))
    assert [each.text for each in pipeline.read(bound(sound, sound, sound))] == [TEXT] * 3
    assert len(calls) == for_one_page
    list(pipeline.read(page(f"q 0.98 0 0 1.01 0 0 cm {prose()} Q q 0 0.5 -0.5 0 300 0 cm {prose()} Q")))
    assert len(calls) == for_one_page  # pdfTeX widens or narrows the type of each line a little


def test_a_trusted_page_is_never_drawn_in_full_and_another_is_even_after_its_file_was_closed(read, monkeypatch):
    with open_source(page(prose())) as file:
        late, at_once = file.render(0, digital=True), file.render(0)
    assert late.digest == at_once.digest
    monkeypatch.setattr(PdfPages, "_in_full", lambda *_: pytest.fail("the page was drawn in full"))
    assert read(page(prose())).text == TEXT


def picture_of(*lines, size=(640, 100)):
    return pdf_picture(write(paper(size), "\n".join(lines), (10, 20), size=40))


SCAN = " q 320 0 0 200 0 0 cm /Pic Do Q "


@pytest.mark.parametrize(
    "content",
    [SCAN, SCAN + text("Berth fees", 5, 172, size=20, setting="3 Tr"), curves(SENTENCES[0], 20, 100)],
    ids=["scan", "scan with an OCR layer", "curves"],
)
def test_a_page_without_text_of_its_own_goes_to_the_panel(read, content):
    assert read(page(content, picture_of("Berth fees", size=(640, 400)))).text == "What the models saw"


def test_a_stamp_does_not_make_a_scan_digital(read):
    scan = pdf_picture(write(paper((640, 400)), "\n".join(SENTENCES * 4), (10, 20), size=40))
    result = read(page(SCAN + text("B-0017", 270, 5), scan))
    assert (result.text, causes(result)) == ("What the models saw", {Cause.UNSOUND_TEXT})


@pytest.mark.parametrize(
    "pasted", [" q 192 0 0 30 17 95 cm /Pic Do Q ", curves("Berth fees were 52.40", 20, 105)], ids=["picture", "curves"]
)
def test_pasted_text_is_read_in_its_place(read, models, pasted):
    result = read(page(prose() + pasted + text("Signed by the clerk.", 20, 70), picture_of("Berth fees were 52.40")))
    assert result.text.split() == f"{TEXT} Berth fees were 52.40 Signed by the clerk.".split()
    assert (result.status, models[0].calls) == ("accepted", [])
    assert next(word.box for word in result.words if word.text == "Berth").holds(0.1, 0.45)
    assert "the local engines read 4 words in pictures" in result.notes[0]


CHART = " 200 20 m 200 120 l 200 20 m 310 20 l S 200 30 m 230 130 260 0 310 110 c S 200 90 m 240 10 280 140 310 40 c S "


def test_a_picture_without_text_needs_no_panel(read, monkeypatch):
    monkeypatch.setattr(LocalReader, "read", lambda *_: pytest.fail("the panel was asked"))
    result = read(page(prose() + CHART))
    assert (result.text, result.status) == (TEXT, "accepted")


def test_noise_in_a_chart_doubts_the_figure_and_does_not_hold_the_page(read, monkeypatch):
    pdf, real = page(prose() + CHART + curves("250", 178, 100, 10)), RapidOCR.read
    assert [block.text for block in read(pdf).blocks if block.kind == "figure"] == ["250"]

    def unsure(*arguments):
        return [[token._replace(probability=0.7) for token in line] for line in real(*arguments)]

    monkeypatch.setattr(RapidOCR, "read", unsure)
    result = read(pdf)
    assert (result.status, [word.text for word in result.words if word.confidence < 0.5]) == ("accepted", ["250"])
    assert next(doubt for doubt in result.doubts if doubt.box).box.holds(0.8, 0.6)


def test_a_picture_that_the_engines_dispute_or_fail_on_goes_to_the_panel(models):
    pdf = page(prose() + " q 192 0 0 30 17 95 cm /Pic Do Q ", picture_of("Berth fees were 52.40"))
    disputed = [boxed_reading(each) for each in ("Berth fees were 52.40", "Bath trees wore 97.15")]
    for replies in (disputed, [RuntimeError("broken")] * 2, ["Words without boxes"] * 2):
        engines = [FakeReader(f"engine{at}", each, local=True, kind="engine") for at, each in enumerate(replies)]
        [result] = Pipeline([*models, *engines], trust_text=True, retries=0).read(pdf)
        assert Cause.UNSOUND_TEXT in causes(result)
        assert "a" in result.readings


def test_without_the_local_extra_a_page_is_unverified_and_has_no_scores(read, without_engines):
    result = read(page(prose()))
    assert (result.text, result.status, result.delta, result.confidence) == (TEXT, "unverified", None, None)
    assert {word.confidence for word in result.words} == {None}
    assert "not checked against the print" in result.notes[0]
    with_picture = page(prose() + " q 192 0 0 30 17 95 cm /Pic Do Q ", picture_of("Berth fees"))
    assert read(with_picture).text == "What the models saw"


def test_a_script_that_no_engine_reads_is_unverified(read):
    font, codes = embedded_font(line := "Порт принял 250 тонн зерна")
    result = read(page(text(codes(line), 20, 100, "Own"), fonts=font))
    assert (result.text, result.status, result.confidence) == (line, "unverified", None)
    assert "no local engine reads the script of some" in result.notes[0]


@pytest.mark.skipif("ara" not in (installed_languages() or ()), reason="needs Tesseract's Arabic")
def test_tesseract_checks_a_script_that_the_recogniser_lacks():
    shaped = "ﻭﺻﻠﺖ ﺍﻟﺴﻔﻴﻨﺔ ﺇﻟﻰ ﺍﻟﻤﻴﻨﺎﺀ"
    font, codes = embedded_font(shaped)
    pdf = page(text(codes(shaped[::-1]), 60, 100, "Own", 16), fonts=font)
    [result] = Pipeline(local_readers(languages="ara"), trust_text=True).read(pdf)
    assert (result.text, result.status, causes(result)) == (
        "وصلت السفينة إلى الميناء",
        "accepted",
        {Cause.TRUSTED_TEXT},
    )
