"""Code, nested lists, turned cells and tags, from a PDF to its Markdown."""

import io
import sys

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from ce_core import Pipeline, assemble
from ce_core.pages.source import open_source
from tests.support.digital import bound, page, text

A4 = 595, 842
BODY = "The harbour took more grain and timber in this year than in any year before it, and"
COURIER = "<</Type/Font/Subtype/Type1/BaseFont/Courier>>"


@pytest.fixture(autouse=True)
def without_engines(monkeypatch):
    monkeypatch.setitem(sys.modules, "ce_core.engines.panel", None)


def document(pdf):
    return assemble(Pipeline(trust_text=True).read(pdf))


def prose(top, size=10):
    lines = (BODY, BODY.lower(), "so the dues rose.")
    return "".join(text(line, 50, top - 1.3 * size * at, size=size) for at, line in enumerate(lines))


@pytest.mark.parametrize("is_numbered", [False, True])
def test_code_is_fenced_with_its_spacing_and_without_line_numbers(is_numbered):
    code = [
        "def dues(tons):",
        "    rate  = 0.25",
        "    if tons > 100:",
        "        rate = 0.2",
        "",
        "    return tons * rate",
    ]
    lines = (f"{number}  " * is_numbered + line for number, line in enumerate(code, 1))
    content = "".join(text(line, 60, 700 - 12 * at, "Own", 9) for at, line in enumerate(lines))
    markdown = document(page(prose(760) + content + prose(610), fonts=[COURIER], size=A4)).markdown
    assert "\n".join(["```", *code, "```"]) in markdown


def test_hollow_and_square_bullets_that_are_drawn_keep_their_depth():
    def ring(x, y):
        arcs = "2 1.1 1.1 2 0 2 c -1.1 2 -2 1.1 -2 0 c -2 -1.1 -1.1 -2 0 -2 c 1.1 -2 2 -1.1 2 0 c"
        return f" q 1 0 0 1 {x} {y} cm 0.6 w 2 0 m {arcs} S Q "

    content = text("1. Make the ship fast", 60, 700, size=10) + text("2. Pay the dues", 60, 644, size=10)
    content += ring(82, 689) + text("Run out the lines", 92, 686, size=10) + ring(82, 661)
    content += " 100 673 3.5 3.5 re f " + text("Bow line first", 112, 672, size=10)
    content += text("Hang the fenders", 92, 658, size=10)
    found = document(page(prose(760) + content + prose(615), size=A4))
    assert [block.level for block in found.body if block.kind == "item"] == [1, 2, 3, 2, 1]
    assert "\n     - Bow line first\n" in found.markdown


def test_turned_column_heads_stay_in_their_table():
    rules = "".join(f" 45 {y} m 285 {y} l S " for y in (775, 705, 685, 665, 645))
    rules += "".join(f" {x} 645 m {x} 775 l S " for x in (45, 135, 185, 235, 285))
    heads = ("Grain ships", "Colliers", "Other craft")
    content = text("Port", 50, 711, size=10)
    content += "".join(
        text(head, 0, 0, size=10, setting=f"0 1 -1 0 {163 + 50 * at} 711 cm") for at, head in enumerate(heads)
    )
    for row, cells in enumerate([("Ayr", 12, 3, 27), ("Bute", 5, 14, 9), ("Cork", 18, 6, 11)]):
        content += "".join(
            text(str(cell), x, 691 - 20 * row, size=10) for x, cell in zip((50, 155, 205, 255), cells, strict=True)
        )
    markdown = document(page(rules + content + prose(610), size=A4)).markdown
    assert markdown.startswith("| Port | Grain ships | Colliers | Other craft |\n")


def tagged(*parts):
    """A page on which each part is a structure type, and the content that it tags."""
    content = "".join(f"/{name} <</MCID {at}>> BDC {own} EMC " for at, (name, own) in enumerate(parts))
    pdf = pikepdf.open(io.BytesIO(page(content, size=A4)))
    root, own = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot)), pdf.pages[0].obj
    elements = [
        pdf.make_indirect(Dictionary(S=Name(f"/{name}"), P=root, Pg=own, K=at)) for at, (name, _) in enumerate(parts)
    ]
    root.K, root.ParentTree, root.RoleMap = elements, Dictionary(Nums=[0, elements]), Dictionary(Rubric=Name.H2)
    own.StructParents, pdf.Root.StructTreeRoot, pdf.Root.MarkInfo = 0, root, Dictionary(Marked=True)
    pdf.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(("tag", "kind"), [("H1", "heading"), ("Rubric", "heading"), ("P", "paragraph")])
def test_a_tag_settles_a_close_call(tag, kind):
    pdf = tagged(("P", prose(780)), (tag, text("No ships sail in winter.", 50, 725, "Bold", 10)), ("P", prose(708)))
    assert [block.kind for block in document(pdf).body] == ["paragraph", kind, "paragraph"]


def test_a_tag_that_lies_does_not_overrule_clear_print():
    pdf = tagged(("P", text("Winter trade", 50, 740, "Bold", 16)), ("H1", prose(715)), ("P", prose(665)))
    assert [block.kind for block in document(pdf).body] == ["heading", "paragraph", "paragraph"]


def test_a_page_knows_the_size_of_the_whole_file_s_body_text():
    full = page("".join(prose(760 - 50 * at) for at in range(6)), size=A4)
    with open_source(bound(page(prose(760, size=13), size=A4), full)) as source:
        assert source.render(0, digital=True).digital.body_size == 10


def test_a_table_of_contents_is_read_line_by_line():
    content, entries = text("Contents", 50, 780, size=18), []
    for at in range(16):
        number, is_a_chapter, y = f"{at // 4 + 1}.{at % 4}".removesuffix(".0"), at % 4 == 0, 740 - 16 * at
        entries.append((number, title := BODY.split()[at].capitalize() + " dues", str(10 + at)))
        content += text(number, 50 if is_a_chapter else 65, y, size=10) + text(
            title, 70 if is_a_chapter else 95, y, size=10
        )
        content += text(". " * 58, 170, y, size=10) * (not is_a_chapter) + text(entries[-1][2], 520, y, size=10)
    found = document(page(content, size=A4))
    assert [block.kind for block in found.body if block.kind in ("heading", "table")] == ["heading"]
    assert all(" ".join(entry) in found.markdown.replace(" .", "") for entry in entries)


def test_terms_in_the_margin_stay_with_their_descriptions():
    terms, content = [f"-{letter}" for letter in "nbrscFLh"], ""
    for at, term in enumerate(terms):
        content += text(term, 60, 760 - 40 * at, "Own", 9) + text(
            f"Sets case {at}. {BODY}.", 80, 747 - 40 * at, size=10
        )
    words = document(page(content, fonts=[COURIER], size=A4)).markdown.replace("```", "").split()
    assert [words[words.index(term) + 3] for term in terms] == [f"{at}." for at in range(len(terms))]
