"""Footnotes, figures, formulas and the outline."""

from dataclasses import replace

import pytest

from ce_core import Box, Cause, assemble
from tests.support.typeset import Set, heading, item, prose, small, table, typeset

TARGET = "Leakage fell against a target of 220{}."


def changed(page, text, **changes):
    words = tuple(replace(word, **changes) if text in word.text else word for word in page.words)
    return page.model_copy(update={"words": words})


def outline(document):
    return [(block.level, block.text) for block in document.blocks if block.kind == "heading"]


@pytest.mark.parametrize(
    ("mark", "note"),
    [
        ("¹", "¹ "),
        ("¹", "1 "),
        ("<sup>1</sup>", "<sup>1</sup>"),
        ("[^1]", "[^1]: "),
        ("$^{1}$", "$^{1}$ "),
        ("⁽¹⁾", "(1) "),
    ],
)
def test_a_footnote_follows_its_mark_which_joins_no_number(read, mark, note):
    document = read([TARGET.format(mark), prose(0), small(f"{note}Without private pipes.")])
    assert document.markdown.startswith(TARGET.format("[^1]") + "\n\n[^1]: Without private pipes.\n\n")


def test_footnotes_that_start_from_1_on_each_page_get_their_own_labels(read):
    texts = [("Dues rose.¹ Fines fell.²", "¹ In Ayr.\n² In Bute."), ("Pilots left.¹", "¹ For Cork.")]
    document = read(*([prose(n), text, small(notes)] for n, (text, notes) in enumerate(texts)))
    assert "Dues rose.[^1] Fines fell.[^2]\n\n[^1]: In Ayr.\n\n[^2]: In Bute." in document.markdown
    assert document.markdown.endswith("Pilots left.[^1-2]\n\n[^1-2]: For Cork.")


def test_a_mark_in_a_table_or_a_list():
    blocks = [table("Port|Dues", "Ayr|450¹"), item("• wall²"), item("• pier"), prose(0), small("¹ Net.\n² Old.")]
    markdown = assemble(typeset([blocks])).markdown
    assert "| Ayr | 450[^1] |\n\n[^1]: Net.\n\n- wall[^2]\n- pier\n\n[^2]: Old." in markdown


def test_a_power_is_no_mark(read):
    assert read(["The quay covers 90 m² in all.²", prose(0), small("² At low tide.")]).markdown.startswith(
        "The quay covers 90 m² in all.[^2]"
    )


def note_of(text):
    return replace(small(text), kind="footnote")


def test_a_footnote_goes_on_at_the_foot_of_the_next_page():
    pages = [[prose(0) + "¹", small("¹ The figure is taken from")], [prose(1), note_of("the ledger of Ayr.")]]
    [note] = (block for block in assemble(typeset(pages)).blocks if block.kind == "footnote")
    assert (note.text, note.pages) == ("The figure is taken from the ledger of Ayr.", (0, 1))


def test_a_numbered_line_in_the_bodys_type_is_no_footnote(read):
    assert "footnote" not in {block.kind for block in read([prose(0), Set("1 Ship was lost.", top=0.88)]).blocks}


@pytest.mark.parametrize(("read_as", "doubts"), [("of 2201.", [Cause.FOOTNOTE_MARK]), ("of 2021, as planned.1", [])])
def test_a_mark_that_was_not_read_as_raised_stays_as_it_was_read(read_as, doubts):
    document = assemble(typeset([[f"It met the target {read_as}", prose(0), note_of("1 Without pipes.")]]))
    assert read_as in document.markdown
    assert [doubt.cause for doubt in document.doubts] == doubts


def test_the_figures_that_the_local_panel_found_are_blocks():
    photograph, chart = Box(0.1, 0.25, 0.7, 0.4), Box(0.1, 0.5, 0.7, 0.7)
    blocks = [Set("Figure 1: The quay", top=0.42), Set("Jan Feb", "figure", top=0.65), Set(prose(1), top=0.75)]
    pages = [
        page.model_copy(update={"readings": {"a": replace(page.readings["a"], figures=figures)}})
        for page, figures in zip(typeset([[prose(0), *blocks], [prose(2)]]), [(photograph, chart), ()], strict=True)
    ]
    document = assemble(pages)
    figures = [(block.box, block.text, block.caption) for block in document.body if block.kind == "figure"]
    assert figures == [(photograph, "", "Figure 1: The quay"), (chart, "Jan Feb", "")]
    assert "<!-- image -->\n\nFigure 1: The quay\n\n<figure>Jan Feb</figure>" in document.markdown


def test_a_models_figure_gets_its_caption_and_a_sentence_about_it_is_none():
    blocks = ["![A bar chart](chart.png)", "Figure 2. Ships by month", "Figure 2 shows the ships."]
    figure, *rest = assemble(typeset([blocks], "model")).blocks
    assert (figure.caption, [block.kind for block in rest]) == (blocks[1], ["caption", "paragraph"])


def test_a_scrambled_formula_keeps_its_characters_and_their_doubts():
    [page] = typeset([[prose(0), Set("Ex=Z1 fQ)dQ", "formula")]])
    document = assemble([changed(page, "Q)", confidence=0.3)])
    assert document.markdown.endswith("\n\nEx=Z1 fQ)dQ")
    assert (document.blocks[1].kind, document.blocks[1].confidence < 0.8) == ("formula", True)
    assert assemble(typeset([["$$x = 1$$"]], "model")).markdown == "$$x = 1$$"


@pytest.mark.parametrize("reader", ["local", "model", "located"])
def test_one_numbering_has_one_depth_whatever_each_page_says(read):
    document = read(
        [heading("The Port", 1, 1.9), heading("1 Summary", 2), prose(0), heading("1.1 Dues", 3, 1.1), prose(1)],
        [heading("1.2 Fines", 1, 1.1), prose(2), heading("2 Ships", 1), prose(3)],
        [heading("3 Outlook", 3), prose(4)],
    )
    top = outline(document)[-1][0]
    assert [level - top for level, _ in outline(document)[-5:]] == [0, 1, 1, 0, 0]
    assert document.blocks[-3].section[-1:] == ("2 Ships",)
    assert document.blocks[-5].section[-2:] == ("1 Summary", "1.2 Fines")


@pytest.mark.parametrize("reader", ["local", "located"])
def test_one_type_has_one_depth(read):
    document = read(
        [heading("Ships", 1, 1.6), prose(0), heading("Brigs", 2, 1.25), prose(1)],
        [heading("Barks", 1, 1.25), prose(2)],
        [heading("Dues", 2, 1.6), prose(3)],
    )
    assert outline(document) == [(1, "Ships"), (2, "Brigs"), (2, "Barks"), (1, "Dues")]


def test_chinese_numberings_nest_as_the_file_nests_them():
    titles = ["第一节 概况", "一、港口", "（一）船舶", "二、税费", "第二节 展望"]
    document = assemble(typeset([[heading(title), prose(n)] for n, title in enumerate(titles)], "model"))
    assert [level for level, _ in outline(document)] == [1, 2, 3, 2, 1]


def test_a_table_of_contents_has_no_headings(read):
    assert outline(read(["1 Summary 2", "2 Ships 5", prose(0)])) == []
