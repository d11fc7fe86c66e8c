"""Running headers, footers, page numbers and line numbers."""

import random
import re
from dataclasses import replace

import pytest

from ce_core import assemble
from tests.support.typeset import Set, footer, header, heading, prose, small, table, typeset


def running(document):
    return [(block.kind, block.text) for block in document.blocks if block not in document.body]


def test_a_running_line_stands_once(read):
    document = read(
        *([header("Harbour Board"), prose(n), footer(f"Confidential. Page {n + 1} of 3")] for n in range(3))
    )
    assert running(document)[:2] == [("header", "Harbour Board"), ("footer", "Confidential. Page 2 of 3")]
    first, *rest = (prose(n).replace("\n", " ") for n in range(3))
    assert document.markdown == "\n\n".join(["Harbour Board", first, "Confidential. Page 1 of 3", *rest])


def test_facing_pages_have_their_own_headers(read):
    heads = [f"{n + 40} | A History of the Port" if n % 2 else f"The Winter Trade | {n + 40}" for n in range(8)]
    document = read(*([header(text), prose(n)] for n, text in enumerate(heads)))
    assert running(document) == [("header", text) for text in heads[2:]]


def test_a_page_number_that_stands_apart_from_its_header():
    pages = [[header("Harbour Board"), Set(str(n + 40), size=0.8, top=0.03, left=0.8), prose(n)] for n in range(4)]
    results = typeset(pages, "imported")
    on_one_line = [page.model_copy(update={"text": page.text.replace("\n\n", "  ", 1)}) for page in results]
    for each in (results, on_one_line):
        markdown = assemble(each).markdown
        assert (markdown.count("Harbour Board"), "42" in markdown) == (1, False)


@pytest.mark.parametrize("form", ["{}", "- {} -", "Page {}", "Seite {} von 9", "第 {} 页"])
def test_page_numbers(read, form):
    document = read(*([prose(n), footer(form.format(n + 7))] for n in range(3)))
    assert [kind for kind, _ in running(document)] == ["page_number"] * 3


def test_a_sections_number_a_charts_label_or_a_picture_is_no_running_line():
    pages = [["§ 109.", prose(0)], [prose(1), "400", "700"], *(["<!-- image -->", prose(n)] for n in (2, 3))]
    assert running(assemble(typeset(pages, "model"))) == []


def test_a_line_in_the_place_of_the_running_header_stays(read):
    heads = ["Northside Clinic"] * 2 + ["Do not resuscitate"] + ["Northside Clinic"] * 3
    markdown = read(*([header(text), prose(n)] for n, text in enumerate(heads))).markdown
    assert (markdown.count("Do not resuscitate"), markdown.count("Northside Clinic")) == (1, 1)


@pytest.mark.parametrize("remark", ["All amounts in thousands", "Figures in $ millions", "Angaben in TEUR", "£'000"])
def test_the_scale_of_the_amounts_is_kept_once(read, remark):
    assert read(*([header(remark), prose(n)] for n in range(4))).markdown.count(remark) == 1


@pytest.mark.parametrize("form", ["Dose: {} mg", "Sample: 10{}", "Room 10{}", "Room {}", "202{}", "-{}", "☑ {}"])
def test_a_line_that_happens_to_count_with_the_pages_stays(read, form):
    assert running(read(*([header(form.format(n + 1)), prose(n)] for n in range(4)))) == []


def test_a_line_that_two_pages_of_many_share_stays(read):
    pages = [[*["Amounts in thousands"] * (n in (2, 3)), prose(n)] for n in range(8)]
    assert running(read(*pages)) == []


@pytest.mark.parametrize("line", ["Invoice No. 4711", "Allergies: penicillin", "Total 120.00", "Unaudited"])
@pytest.mark.parametrize("place", [header, footer])
def test_a_line_that_every_page_has_stands_once(read, line, place):
    for count in (1, 3):
        pages = [[place(line), prose(n)][:: 1 if place is header else -1] for n in range(count)]
        assert read(*pages).markdown.count(line) == 1


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("The claim is upheld", "The claim is not upheld"),
        ("☐ I agree to the operation", "☑ I agree to the operation"),
        ("Blood group A+", "Blood group A-"),
        ("Allergies: none", "Allergies: penicillin and latex"),
        ("Balance 120.00", "Balance -120.00"),
        ("Subject: Anna Berg", "Subject: Anna Borg"),
    ],
)
@pytest.mark.parametrize("place", [header, footer])
def test_lines_that_are_alike_are_fields_and_all_stay_with_their_pages(read, usual, other, place):
    values = [other if n == 2 else usual for n in range(9)]
    pages = [[place(value), prose(n, 1)][:: 1 if place is header else -1] for n, value in enumerate(values)]
    assert read(*pages).markdown == "\n\n".join(getattr(each, "text", each) for page in pages for each in page)


def test_one_look_alike_keeps_a_long_report_s_header_only_on_the_pages_around_it(read):
    values = ["Harbour Board" if n == 20 else "Harbour Board report" for n in range(40)]
    markdown = read(*([header(value), prose(n)] for n, value in enumerate(values))).markdown
    assert markdown.count("Harbour Board report") == 1 + 4 + 4


def test_a_value_that_comes_back_stands_again(read):
    values = ["Granted"] * 3 + ["Refused"] * 3 + ["Granted"] * 3
    markdown = read(*([header(value), prose(n)] for n, value in enumerate(values))).markdown
    assert re.findall("Granted|Refused", markdown) == ["Granted", "Refused", "Granted"]


@pytest.mark.parametrize("reader", ["local", "model"])
def test_a_heading_that_comes_back_starts_its_section_again(read):
    titles = ["Risks", "Risks", "Results", "Risks", "Risks", "Risks"]
    document = read(*([heading(title), prose(n)] for n, title in enumerate(titles)))
    assert [block.section for block in document.body if block.kind == "paragraph"] == [(each,) for each in titles]
    assert document.markdown.count("Risks") == 2


@pytest.mark.parametrize("notes", [["¹ Unaudited."] * 3, [f"¹ See the ledger, page {n}." for n in (4, 5, 6)]])
def test_footnotes_that_are_alike_all_stay(read, notes):
    document = read(*([prose(n) + "¹", small(note, top=0.95)] for n, note in enumerate(notes)))
    assert [block.text for block in document.body if block.kind == "footnote"] == [note[2:] for note in notes]


def test_what_a_model_calls_a_header_stays_once():
    pages = [[f"<header>{text}</header>", prose(n), "<page_number>7</page_number>"] for n, text in enumerate("AAB")]
    assert re.findall(r"(?m)^\w$", assemble(typeset(pages, "model")).markdown) == ["A", "B"]


def test_a_new_invoice_number_ends_the_table():
    rows = [("Item|Price", "Rope|4.00", "Tar|5.00"), ("Item|Price", "Oars|6.00", "Nets|7.00")]
    document = assemble(typeset([[header(f"Invoice {n + 1}"), table(*own, top=0.1)] for n, own in enumerate(rows)]))
    assert [block.kind for block in document.body] == ["paragraph", "table"] * 2


@pytest.mark.parametrize("seed", range(12))
def test_every_distinct_line_but_bare_numbers_is_in_the_markdown(reader, seed):
    draw = random.Random(seed)
    lines = ["Harbour Board", "Harbour Boards", "Room 10{}", "Dose: {} mg", "{}", "Page {}", "☑ Paid", "☐ Paid"]
    lines += ["Group A+", "Group A-", "Reply by 30 June", "Table 1 (continued)", "Total 4.50", "{} boxes of nails"]
    tables = [table(first, "Ayr|4.50") for first in ("Port|Dues", "Port|Dues +", "Ports|Dues")]

    def edge(usual, place, number):
        return [place(draw.choice([usual] * 3 + [draw.choice(lines)]).format(number))] * (draw.random() < 0.9)

    def body():
        return draw.choice([[prose(draw.random(), 1)], [draw.choice(tables)], [draw.choice(lines).format(5)]])

    top, foot = draw.sample(lines, 2)
    places = draw.choice([header, heading]), draw.choice([footer, small])
    pages = [[*edge(top, places[0], n), *body(), *edge(foot, places[1], n)] for n in range(1, draw.randint(2, 12))]
    shown = re.sub(r"[ |\\]|\[\^|\]:", "", assemble(typeset(pages, reader)).markdown)
    printed = {line for page in pages for each in page for line in getattr(each, "text", each).split("\n")}
    kept = {line for line in printed if not re.fullmatch(r"(Page )?\d+", line)}
    assert {line for line in kept if re.sub("[ |]", "", line) not in shown.replace("\n", "")} == set()


def test_invoice_numbers_that_count_up_are_no_page_numbers(read):
    assert running(read(*([header(f"Invoice {101 + n}"), prose(n)] for n in range(4)))) == []


def test_a_repeated_invoice_number_does_not_cut_the_table():
    rows = [("Item|Price", "Rope|4.00", "Tar|5.00"), ("Item|Price", "Oars|6.00", "Nets|7.00")]
    document = assemble(
        typeset(
            [[header("Invoice 4711"), table(*own, top=0.8 - 0.7 * n), prose(n)][: 2 + n] for n, own in enumerate(rows)]
        )
    )
    assert [block.pages for block in document.blocks if block.table] == [(0, 1)]


@pytest.mark.parametrize("line", [header("Harbour Supplies", size=1.8), header("Case 19-cv-01234")])
def test_a_letterhead_or_reference_is_kept_once(line):
    assert assemble(typeset([[line, prose(n)] for n in range(3)])).markdown.count(line.text) == 1


def test_one_numbered_heading_to_a_page_stays(read):
    pages = [[heading(f"Chapter {n + 1}"), prose(n)] for n in range(4)]
    document = read(*pages)
    assert all(f"Chapter {n + 1}" in document.markdown for n in range(4))


@pytest.mark.parametrize("line", [lambda n: header(f"Schedule {n}"), lambda n: heading(f"Dues of the pier{n}")])
def test_titles_that_differ_in_one_letter_stay(read, line):
    assert running(read(*([line(letter), prose(letter)] for letter in "ABCD"))) == []


def test_copies_of_one_form_keep_their_lines(read):
    assert running(read(*[[header("Berth request"), "Name of the ship", "Signature"]] * 4)) == []


def test_small_type_in_the_margin_removes_nothing(read):
    assert running(read([header("Journal of Ports"), prose(0), footer("Reply by 30 June or the offer lapses")])) == []
    assert running(read([prose(0), footer("250")])) == []


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_on_pages_that_lie_sideways(turns):
    pages = typeset([[header("Harbour Board"), prose(n)] for n in range(3)])
    words = tuple(replace(word, box=word.box.turned(turns)) for word in pages[1].words)
    pages[1] = pages[1].model_copy(update={"words": words})
    assert running(assemble(pages)) == [("header", "Harbour Board")] * 2


def test_the_line_numbers_of_a_pleading(read):
    lines = prose(0, 14).split("\n")
    document = read(["\n".join(f"{n} {line}" for n, line in enumerate(lines, 1))])
    assert running(document) == [("line_number", str(n)) for n in range(1, 15)]
    assert document.markdown == " ".join(lines)


@pytest.mark.parametrize("reader", ["local", "model"])
def test_line_numbers_that_were_taken_for_a_table(read):
    lines = prose(0, 14).split("\n")
    assert read([table(*(f"{n}|{line}" for n, line in enumerate(lines, 1)))]).markdown == " ".join(lines)


def test_line_numbers_in_a_column_of_their_own_or_on_every_fifth_line():
    lines = prose(0, 15).split("\n")
    column = [Set("\n".join(map(str, range(1, 16))), left=0.03), Set("\n".join(lines), top=0.1)]
    fifths = ["\n".join(f"{n} {line}" if n % 5 == 0 else line for n, line in enumerate(lines, 1))]
    for blocks in (column, fifths):
        assert assemble(typeset([blocks], "imported")).markdown == " ".join(lines)


def test_line_numbers_that_the_local_panel_found_interrupt_nothing():
    numbers = Set("\n".join(map(str, range(1, 7))), "line_number", top=0.1, left=0.03)
    document = assemble(typeset([[prose(0)[:-1], numbers], [prose(1).lower(), numbers]]))
    assert [block.kind for block in document.blocks] == ["paragraph", *["line_number"] * 12]


def test_the_numbered_rows_of_a_bill_keep_their_numbers(read):
    assert running(read(["\n".join(f"{n} coil of rope {n}.50" for n in range(1, 15))])) == []


@pytest.mark.parametrize(("step", "rows"), [(5, 4), (1, 12)])
@pytest.mark.parametrize("goods", ["boxes of nails", "boxes of galvanised roofing nails for the north shed"])
def test_quantities_that_count_up_stay(read, step, rows, goods):
    assert running(read(["\n".join(f"{step * n} {goods}" for n in range(1, rows + 1))])) == []
