"""Running headers, footers, page numbers and line numbers."""

from dataclasses import replace

import pytest

from ce_core import assemble
from tests.support.typeset import Set, footer, header, heading, prose, table, typeset


def running(document):
    return [(block.kind, block.text) for block in document.blocks if block not in document.body]


def test_lines_that_recur_are_left_out_of_the_markdown(read):
    document = read(
        *([header("Harbour Board"), prose(n), footer(f"Confidential. Page {n + 1} of 3")] for n in range(3))
    )
    assert running(document)[:2] == [("header", "Harbour Board"), ("footer", "Confidential. Page 1 of 3")]
    assert document.markdown == "\n\n".join(prose(n).replace("\n", " ") for n in range(3))


def test_facing_pages_have_their_own_headers_and_a_letter_may_be_misread(read):
    heads = [f"{n + 40} A History of the Port" if n % 2 else f"The Winter Trade {n + 40}" for n in range(8)]
    heads[3] = heads[3].replace("History", "Histony")
    document = read(*([header(text), prose(n)] for n, text in enumerate(heads)))
    assert running(document) == [("header", text) for text in heads]


@pytest.mark.parametrize("form", ["{}", "- {} -", "Page {}", "Seite {} von 9", "第 {} 页"])
def test_page_numbers(read, form):
    document = read(*([prose(n), footer(form.format(n + 7))] for n in range(3)))
    assert [kind for kind, _ in running(document)] == ["page_number"] * 3


def test_a_sections_number_a_charts_label_or_a_picture_is_no_running_line():
    pages = [["§ 109.", prose(0)], [prose(1), "400", "700"], *(["<!-- image -->", prose(n)] for n in (2, 3))]
    assert running(assemble(typeset(pages, "model"))) == []


def test_a_header_may_be_one_line_on_one_page_and_two_on_the_next():
    heads = ["Harbour Board Annual Report", "Harbour Board\nAnnual Report"]
    document = assemble(typeset([[header(heads[n % 2]), prose(n)] for n in range(2)], "model"))
    assert "Board" not in document.markdown
    assert "Annual" not in document.markdown


def test_a_line_in_the_slot_of_the_others_runs_too():
    heads = ["Harbour Board"] * 3 + ["Appendix on tides"] + ["Harbour Board"] * 2
    assert "Appendix" not in assemble(typeset([[header(text), prose(n)] for n, text in enumerate(heads)])).markdown


@pytest.mark.parametrize("remark", ["All amounts in thousands", "Figures in $ millions", "Angaben in TEUR", "£'000"])
def test_the_scale_of_the_amounts_is_kept_once(read, remark):
    assert read(*([header(remark), prose(n)] for n in range(4))).markdown.count(remark) == 1


@pytest.mark.parametrize(("form", "kept"), [("Dose: {} mg", 4), ("Sample: 10{}", 4), ("Sheet: {}", 0), ("Page: {}", 0)])
def test_a_field_that_happens_to_count_with_the_pages_stays(read, form, kept):
    markdown = read(*([header(form.format(n + 1)), prose(n)] for n in range(4))).markdown
    assert markdown.count(form.partition(" ")[0]) == kept


def test_a_line_that_two_pages_of_many_share_stays(read):
    pages = [[*["Amounts in thousands"] * (n in (2, 3)), prose(n)] for n in range(8)]
    assert running(read(*pages)) == []


@pytest.mark.parametrize("line", ["Invoice No. 4711", "Rechnung 17", "Total 120.00", "Carried over $90"])
@pytest.mark.parametrize("place", [header, footer])
def test_an_invoices_number_or_total_is_never_left_out(read, line, place):
    for count in (1, 3):
        pages = [[place(line), prose(n)][:: 1 if place is header else -1] for n in range(count)]
        assert read(*pages).markdown.count(line) == count


@pytest.mark.parametrize(
    "values", [("compliant", "compliant", "noncompliant"), ("Anna Berg", "Anna Borg", "Anna Berg")]
)
def test_a_field_stays_before_its_page_wherever_its_value_changes(read, values):
    document = read(*([header(f"Subject: {value}"), prose(n)] for n, value in enumerate(values)))
    fields = [[f"Subject: {value}"] * (n == 0 or value != values[n - 1]) for n, value in enumerate(values)]
    texts = [text for n in range(3) for text in (*fields[n], prose(n).replace("\n", " "))]
    assert document.markdown == "\n\n".join(texts)


@pytest.mark.parametrize("form", ["Status: confidential", "Page: {}", "Harbour Board: report, page {}"])
def test_a_field_that_only_repeats_or_counts_the_pages_is_left_out(read, form):
    assert len(running(read(*([header(form.format(n + 1)), prose(n)] for n in range(3))))) == 3


def test_invoice_numbers_that_count_up_are_no_page_numbers(read):
    assert running(read(*([header(f"Invoice {101 + n}"), prose(n)] for n in range(4)))) == []


def test_a_repeated_invoice_number_does_not_cut_the_table():
    rows = [("Item|Price", "Rope|4.00", "Tar|5.00"), ("Item|Price", "Oars|6.00", "Nets|7.00")]
    document = assemble(
        typeset([[header("Invoice 4711"), table(*own, top=0.1), prose(n)][: 2 + n] for n, own in enumerate(rows)])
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


@pytest.mark.parametrize("reader", ["local", "imported", "located"])
def test_place_and_type_decide_for_a_lone_page(read):
    document = read([header("Journal of Ports"), prose(0), footer("Downloaded from the archive")])
    assert running(document) == [("header", "Journal of Ports"), ("footer", "Downloaded from the archive")]
    assert running(read([header("A Large Title", size=1.6), prose(0)])) == []
    assert running(read([header("Corner Shop"), "Tea 2.00\nBuns 3.00", footer("Thank you")])) == []


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_on_pages_that_lie_sideways(turns):
    pages = typeset([[header("Harbour Board"), prose(n)] for n in range(3)])
    words = tuple(replace(word, box=word.box.turned(turns)) for word in pages[1].words)
    pages[1] = pages[1].model_copy(update={"words": words})
    assert running(assemble(pages)) == [("header", "Harbour Board")] * 3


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
    assert [block.kind for block in document.blocks] == ["paragraph", "line_number", "line_number"]


def test_the_numbered_rows_of_a_bill_keep_their_numbers(read):
    assert running(read(["\n".join(f"{n} coil of rope {n}.50" for n in range(1, 15))])) == []
