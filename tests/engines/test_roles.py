"""Structure from placed words alone, as a PDF's text layer gives them: no image and no engine."""

from ce_core.engines.structure.page import Phrase, PrintedPage, PrintedParagraph, PrintedWord, Rule, Rules, Style
from ce_core.engines.structure.roles import find_roles

BODY, BOLD = Style(size=10, stroke=1), Style(size=10, stroke=1.6)


def line(y, *cells, style=BODY):
    """Each cell is a left edge and a text, in a font whose characters are 5 wide."""
    words = []
    for left, text in cells:
        for word in text.split():
            words.append(PrintedWord(word, left, left + 5 * len(word), y, 13, (y, text), style))
            left += 5 * len(word) + 3
    return Phrase(words)


def roles_of(*paragraphs, **options):
    page = PrintedPage([PrintedParagraph(lines) for lines in paragraphs], height=800, **options)
    return {word.text: role for word, role in find_roles(page).items()}


def test_weight_makes_a_heading_and_a_drawn_bullet_an_item():
    item = line(110, (60, "Timber for yards"))
    prose = [line(y, (40, "The harbour took more grain than in any year before.")) for y in (70, 84)]
    roles = roles_of([line(40, (40, "Cargo"), style=BOLD)], prose, [item], bullets={item: 48})
    assert [roles[word].kind for word in ("Cargo", "grain", "Timber")] == ["heading", "paragraph", "item"]


def test_rules_that_meet_make_a_table_of_two_rows():
    rows = [line(50, (45, "Ship"), (145, "Port")), line(70, (45, "Petrel"), (145, "Bergen"))]
    rules = Rules([Rule(y, 40, 240) for y in (40, 60, 80)], [Rule(x, 40, 80) for x in (40, 140, 240)])
    role = roles_of(rows, rules=rules)["Bergen"]
    assert (role.kind, role.row, role.column) == ("table", 1, 1)
    assert roles_of(rows)["Bergen"].kind == "paragraph"
