"""A trusted page's words are those that a person sees."""

from functools import partial
from unicodedata import normalize

import pytest

from tests.support.digital import SENTENCES, embedded_font, lying_font, page, prose, text
from tests.support.hidden import HIDDEN, NAME
from tests.support.scans import pdf_stream

pytestmark = pytest.mark.usefixtures("without_engines")
TEXT = "\n".join(SENTENCES)


@pytest.mark.parametrize("how", HIDDEN)
def test_hidden_text_is_nowhere_in_the_result(read, how):
    assert NAME not in read(HIDDEN[how]()).model_dump_json()


@pytest.mark.parametrize(
    "hidden",
    [
        text("Quimby", 20, 60, setting="1 g"),
        text("Quimby", 20, 60) + " 1 g 10 50 100 30 re f ",
        text("Quimby", 20, 60, setting="200 0 9 9 re W n"),
        text("Quimby", 400, 60),
    ],
    ids=["white", "covered", "clipped", "off the page"],
)
def test_the_rest_of_a_page_with_hidden_text_is_taken(read, hidden):
    assert read(page(prose() + hidden)).text == TEXT


def test_a_black_bar_leaves_a_trace(read):
    assert read(HIDDEN["black box"]()).text == "Paid to █ today"


def test_ligatures_and_soft_hyphens(read):
    font = lying_font({"\1": "ﬁ", "\2": "fl", "\3": "\N{SOFT HYPHEN}"}, differences="1/fi/fl/hyphen")
    content = text("The \\001rst \\002eet of the har\\003", 20, 100, "Own") + text("bour, in full.", 20, 86, "Own")
    assert read(page(content, fonts=font)).text == "The first fleet of the har-\nbour, in full."


def test_letters_that_are_printed_twice_are_bold(read):
    twice = "".join(text(each, 20 + 9 * at + shift, 180) for at, each in enumerate("DUES") for shift in (0, 0.4))
    whole = text("Fees", 20, 110) + text("Fees", 20.4, 110.2)
    result = read(page(twice + prose() + whole + prose(top=90)))
    assert result.text.split() == f"DUES {TEXT} Fees {TEXT}".split()


def test_a_word_that_is_drawn_in_pieces_and_out_of_order_is_whole(read):
    content = text("bour", 37.4, 100) + text("dues", 65, 100) + text("har", 20, 100)
    assert read(page(content)).text == "harbour dues"


def test_an_accent_that_is_printed_apart_joins_its_letter(read):
    content = text("caf", 20, 100) + text("\\302", 37.5, 100) + text("e noir", 36, 100)
    assert read(page(content)).text == "café noir"


def test_so_does_the_accent_of_a_capital_which_stands_above_the_line(read):
    content = text("\\302", 64, 103) + text("Theorem Enonce", 12, 100)
    assert read(page(content)).text == "Theorem Énonce"


def test_a_raised_mark_never_joins_its_number(read):
    content = text("A target of 220", 20, 100) + text("1", 99, 105, size=7) + text("on the 3", 106, 100)
    assert read(page(content + text("rd", 149.5, 105, size=7))).text == "A target of 220¹ on the 3rd"


@pytest.mark.parametrize(
    ("before", "small", "rise", "after", "written"),
    [
        ("220", "1\\2263", 5, "", "220¹⁻³"),  # \226 is an en dash
        ("220", "4;5", 5, "", "220⁴;⁵"),
        ("150", "2a", 5, "", "150²ᵃ"),
        ("10", "1.5", 5, "", "10¹.⁵"),
        ("2", "n-1", 5, "", "2ⁿ⁻¹"),
        ("19", ".99", 5, "", "19.99"),
        ("220", "[12]", 5, "", "220[12]"),
        ("TOTAL  ", "1,250.00", 3, "", "TOTAL 1,250.00"),
        ("101", "2", -2, "", "101₂"),
        ("log", "2", -2, "8", "log₂8"),
        ("H", "2", -2, "O", "H2O"),
    ],
)
def test_small_digits_off_the_line_never_make_another_number(read, before, small, rise, after, written):
    shown = f"/Helv 12 Tf (Take {before}) Tj /Own 7 Tf {rise} Ts ({small}) Tj /Helv 12 Tf 0 Ts ({after} of them) Tj"
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    assert read(page(f"BT 20 100 Td {shown} ET", fonts=[font])).text == f"Take {written} of them"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", ["", "0 1 -1 0 200 0 cm", "-1 0 0 -1 320 200 cm"])
def test_a_turned_page_reads_the_same_and_its_boxes_turn(read, rotation, turn):
    upright, turned = (read(page(turn + prose(), page=f"/Rotate {each}")) for each in (0, rotation))
    assert turned.text == TEXT
    assert turned.words[0].box == pytest.approx(upright.words[0].box.turned(rotation // 90), abs=0.001)


@pytest.mark.parametrize("y", [128, 136, 144])
def test_a_level_watermark_follows_the_text_that_it_lies_over(read, y):
    assert read(page(text("OLD COPY", 70, y, size=44, setting="0.8 g") + prose())).text == f"{TEXT}\n\nOLD COPY"


def test_sideways_text_follows_the_rest(read):
    slanting = " q 0.7 0.7 -0.7 0.7 150 20 cm " + text("Draft copy", 0, 0, size=20) + " Q "
    assert read(page(slanting + prose())).text == f"{TEXT}\n\nDraft copy"


@pytest.mark.parametrize(
    ("drawn", "meant"),
    [
        ("הטיח לש ןוט 250 לביק למנה", "הנמל קיבל 250 טון של חיטה"),
        (".לודג North Star לש למנה", "הנמל של North Star גדול."),
        ("ריחמה (1,250.50) אוה", "הוא (1,250.50) המחיר"),
        ("The word םולש ברע means peace", "The word ערב שלום means peace"),
        ("ﻡﻼﺳ ﻰﻠﻋ", "على سلام"),
    ],
)
@pytest.mark.parametrize("spelling", [str, partial(normalize, "NFKC")], ids=["shaped", "plain"])
def test_right_to_left_text_is_in_the_order_of_reading(read, drawn, meant, spelling):
    font, codes = embedded_font(drawn, spelling)
    assert read(page(text(codes(drawn), 20, 100, "Own"), fonts=font)).text == meant


def test_a_filled_form_has_its_values_in_their_places(read):
    tick = pdf_stream(
        "/Subtype/Form/BBox[0 0 12 12]/Resources<</Font<</Z<</Type/Font/Subtype/Type1/BaseFont/ZapfDingbats>>>>>>",
        b"0.5 0.5 11 11 re S BT /Z 9 Tf 2 2.5 Td (4) Tj ET",
    )
    name = "<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/V(Alice Marrow)/DA(/Helv 12 Tf 0 g)/Rect[60 95 200 113]/F 4>>"
    box = "<</Type/Annot/Subtype/Widget/FT/Btn/T(paid)/V/Yes/AS/Yes/AP<</N<</Yes 10 0 R>>>>/Rect[60 68 72 80]/F 4>>"
    pdf = page(
        text("Name:", 20, 100) + text("Paid:", 20, 70),
        objects=(name, box, tick),
        page="/Annots[8 0 R 9 0 R]",
        catalog="/AcroForm<</Fields[8 0 R 9 0 R]/DR<</Font<</Helv 5 0 R>>>>>>",
    )
    assert read(pdf).text.split() == ["Name:", "Alice", "Marrow", "Paid:", "☑"]


def test_drawn_tick_boxes_and_bullets_are_words(read):
    boxes = " 20 99 9 9 re S 80 99 9 9 re S 81 100 m 88 107 l 81 107 m 88 100 l S "
    content = boxes + text("Cash", 34, 100) + text("Card", 94, 100) + " 22 72 4 4 re f " + text("Timber", 34, 70)
    assert read(page(content)).text.split() == ["☐", "Cash", "☑", "Card", "•", "Timber"]


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        ("73.5 103.3 5.5 0.7 re f", "Balance -450.00 now"),
        ("118 103.3 5.5 0.7 re f", "Balance 450.00- now"),
        ("69 103.3 5.5 0.7 re f", "Balance - 450.00 now"),
        ("73.5 98 5.5 0.7 re f", "Balance 450.00 now"),  # a blank to fill in
        ("73.5 103.3 5.5 0.7 re f 69 60 0.7 80 re f", "Balance -450.00 now"),  # beside a cell's border
        ("73.5 103.3 5.5 0.7 re f 73 60 0.7 80 re f", "Balance 450.00 now"),  # an axis's tick
        ("62 103.3 4 0.7 re f 74 103.3 4 0.7 re f", "Balance 450.00 now"),  # a leader
    ],
)
def test_a_minus_that_is_drawn_as_a_line_is_read(read, drawn, expected):
    result = read(page(text("Balance", 10, 100) + text("450.00", 80, 100) + text("now", 130, 100) + f" {drawn} "))
    assert " ".join(result.text.split()) == expected


def test_the_bar_of_a_fraction_is_no_minus(read):
    fraction = text("1", 70, 105, size=8) + text("2", 70, 96, size=8) + " 69.5 103.3 5.5 0.5 re f "
    assert "-" not in read(page(text("Add", 40, 100) + fraction + text("450 times", 77, 100))).text


def stroke(x, y=100, length=3.6):
    return f" {x} {y} {length} 0.4 re f "


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (stroke(42.1) + text("t", 45.7, 100), "size_t"),
        (stroke(42.1) + text("i", 45.7, 100) + stroke(49.1) + text("t", 52.7, 100), "size_i_t"),
        (stroke(50.7) + stroke(55.1) + text("init", 58.7, 100), "size __init"),
        (stroke(42.1, y=98.4) + text("t", 45.7, 100), "size t"),  # an underline that skips the letters
        (stroke(42.1, length=10) + text("t", 52.5, 100), "size t"),  # a blank to fill in
        (stroke(50) + text("t", 60, 100), "size t"),
        (stroke(29) + text("t", 45.7, 100), "size t"),  # beneath a letter
        (stroke(42.1, length=6) + text("n", 42, 91), "size n"),  # the bar of a root
    ],
)
@pytest.mark.parametrize("turn", [0, 90])
def test_an_underscore_that_is_drawn_as_a_line_is_read(read, drawn, expected, turn):
    content = "0 1 -1 0 200 0 cm" * bool(turn) + text("size", 20, 100) + drawn
    assert " ".join(read(page(content)).text.split()) == expected


@pytest.mark.parametrize(
    ("outline", "before", "is_a_bullet"),
    [
        ("100 150 350 350 re", "", True),
        ("100 150 350 350 re 150 200 250 250 re", "", False),  # hollow, as a letter may be
        ("100 0 120 120 re", "", False),  # a full stop
        ("50 150 520 240 re", "", False),
        ("100 150 350 350 re", "2", False),
    ],
)
def test_a_solid_dot_without_a_text_is_a_bullet_if_it_opens_a_line(read, outline, before, is_a_bullet):
    font = (
        "<</Type/Font/Subtype/Type3/FontBBox[0 0 600 700]/FontMatrix[.001 0 0 .001 0 0]/FirstChar 136/LastChar 136"
        "/Widths[600]/Encoding<</Differences[136/a136]>>/CharProcs<</a136 9 0 R>>>>"
    )
    left, bottom, width, height = map(int, outline.split()[:4])
    glyph = pdf_stream("", f"600 0 {left} {bottom} {left + width} {bottom + height} d1 {outline} f*".encode())
    content = prose() + text(before, 8, 100) + text("<88>", 20, 100, "Own") + text("Timber", 34, 100)
    assert read(page(content, fonts=(font, glyph))).text.endswith("• Timber" if is_a_bullet else "What the models saw")


def test_blanks_that_are_set_as_letter_spacing_part_words(read):
    shown = "(It i) Tj 3 Tc (saw) Tj 0 Tc [250 (ord)] TJ"  # as Ghostscript writes a manual page
    assert read(page(f"BT /Helv 12 Tf 20 100 Td {shown} ET")).text == "It is a word"


@pytest.mark.parametrize("word", ["und", "nicht", "niemals"])
def test_a_spaced_word_among_others_stays_whole(read, word):
    shown = f"(Dies ) Tj 2.7 Tc ({word}) Tj 0 Tc ( jenes) Tj"
    assert read(page(f"BT /Helv 12 Tf 20 100 Td {shown} ET")).text == f"Dies {word} jenes"


def test_a_kern_parts_no_word_even_if_pdfium_has_a_blank_there(read):
    assert read(page("BT /Helv 12 Tf 20 100 Td [(An ob ) 222 (ject)] TJ ET")).text == "An object"


def test_punctuation_stays_with_an_exponent(read):
    content = text("Take x", 20, 100) + text("2", 56.02, 104.5, size=8) + text(", then", 61.15, 100)
    assert read(page(content)).text == "Take x², then"


@pytest.mark.parametrize(("padding", "expected"), [(0.7, "run dry-run a.txt"), (0, "run dry - run a . txt")])
def test_the_padded_tokens_of_a_listing_form_words(read, padding, expected):
    """Without padding between its letters it is no listing, and the gaps are the blanks of the prose around it."""
    content, x = "", 20
    for token, gap in [("run", 8), ("dry", 2.8), ("-", 2.8), ("run", 8), ("a", 2.8), (".", 2.8), ("txt", 0)]:
        content += text(token, x, 100, "Own", 10, setting=f"{padding} Tc")
        x += len(token) * (6 + padding) - padding + gap
    result = read(page(content, fonts=["<</Type/Font/Subtype/Type1/BaseFont/Courier>>"]))
    assert [word.text for word in result.words] == expected.split()


def test_a_strike_through_one_digit_is_marked(read):
    assert read(page(text("Pay 4 3 now", 20, 100) + " 43.5 103.5 7.5 0.7 re f ")).text == "Pay ~~4~~ 3 now"


def test_struck_out_words_are_marked(read):
    assert read(page(text("Pay 450.00 390.00 now", 20, 100) + " 43.5 103.5 38 0.7 re f ")).text == (
        "Pay ~~450.00~~ 390.00 now"
    )


def test_a_drawn_dash_fills_an_empty_cell(read):
    content = text("Rebate", 20, 100) + " 120 103.3 6 0.7 re f " + text("none", 200, 100)
    assert read(page(content)).text.split() == ["Rebate", "-", "none"]


def test_a_sum_under_a_column_is_no_fraction(read):
    column = text("Add", 20, 114) + text("12", 48, 114) + " 47.5 111 14 0.5 re f " + text("Sum 36", 20, 100)
    assert read(page(column)).text.split() == ["Add", "12", "Sum", "36"]


def test_letters_with_blanks_between_them_stay_apart(read):
    assert read(page(text("Grades A B C D E", 20, 100) + text("A B C D E", 20, 60))).text.count("A B C D E") == 2


@pytest.mark.parametrize("step", [9.7, 11.5])
def test_a_close_column_of_drawn_tick_boxes(read, step):
    content = ""
    for at, name in enumerate(["Roof", "Walls", "Doors", "Locks"]):
        y = 150 - at * step
        cross = f" 20 {y} m 29 {y + 9} l 20 {y + 9} m 29 {y} l S " * (at % 2)
        content += f" 0.5 w 20 {y} 9 9 re S {cross}" + text(name, 36, y + 1.5, size=8)
    assert read(page(content)).text.split() == ["☐", "Roof", "☑", "Walls", "☐", "Doors", "☑", "Locks"]


@pytest.mark.parametrize(("matrix", "size"), [(0.001, 12), (0.1, 0.12), (0.004, 3)])
def test_a_type_3_font_is_as_large_as_its_matrix_makes_it(read, matrix, size):
    font = (
        f"<</Type/Font/Subtype/Type3/FontBBox[0 0 600 700]/FontMatrix[{matrix:f} 0 0 {matrix:f} 0 0]/FirstChar 76"
        "/LastChar 76/Widths[600]/Encoding<</Differences[76/L]>>/CharProcs<</L 9 0 R>>>>"
    )
    glyph = pdf_stream("", b"600 0 50 0 550 700 d1 50 0 100 700 re 50 0 500 100 re f")
    result = read(page(f"BT /Own {size} Tf 20 100 Td [(LLLLL) -{4000 / size:f} (LLLLL)] TJ ET", fonts=(font, glyph)))
    assert result.text == "LLLLL LLLLL"
    assert result.words[0].box.height * 200 == pytest.approx(13, abs=1)


def test_a_glyph_keeps_its_whole_box_when_its_actual_text_has_a_blank(read):
    shown = "(Pay 3) Tj /Span<</ActualText(0 )>>BDC (0) Tj EMC ( now) Tj"
    assert read(page(f"BT /Helv 12 Tf 20 100 Td {shown} ET")).text == "Pay 30 now"


def test_type_that_is_scaled_by_its_matrix_has_its_true_size(read):
    shown = "BT /Helv 1 Tf 12 0 0 12 20 100 Tm [(Harbour) -400 (dues) -900] TJ (rose) Tj ET"
    assert [round(word.box.height * 200) for word in read(page(shown)).words] == [13] * 3
