"""The role of each word of a page. `ce_core.model.blocks.blocks_from_roles` makes typed blocks of words with roles."""

from collections.abc import Sequence
from itertools import count, groupby

from ce_core.engines.structure.page import Phrase, PrintedPage, PrintedWord
from ce_core.engines.structure.prose import bookmark_depth, find_headings, find_items
from ce_core.engines.structure.tables import find_tables
from ce_core.model.role import BlockKind, Look, Role


def find_roles(page: PrintedPage) -> dict[PrintedWord, Role]:
    """Tables, headings and list items take their words in that order. The words that are left form paragraphs."""
    numbers, roles = count(), dict[PrintedWord, Role]()

    def add_block(lines: Sequence[Phrase], kind: BlockKind, level: int = 0, look: Look | None = None) -> None:
        role = Role(kind, next(numbers), level, look=look)
        roles.update({word: role for line in lines for word in line.words if word not in roles})

    def free_lines() -> list[Phrase]:
        return [line for line in page.lines if not any(word in roles for word in line.words)]

    for lines, kind in page.paragraphs:
        if kind:
            add_block(lines, kind)
    for table in find_tables(free_lines(), page.rules):
        number = next(numbers)
        # Row 0 is kept for the header. One header row goes without saying.
        skipped, level = int(not table.header_rows), table.header_rows * (table.header_rows > 1)
        for cell in table.cells:
            spans = cell.last_row - cell.row + 1, cell.last - cell.column + 1
            role = Role("table", number, level, cell.row + skipped, cell.column, *spans)
            roles.update({word: role for phrase in cell.phrases for word in phrase.words})
    for rank, lines in find_headings(free_lines(), page):
        add_block(lines, "heading", rank, _look_of(lines, page))
    for depth, lines in find_items(free_lines(), page):
        add_block(lines, "item", depth)
    for lines, _ in page.paragraphs:  # a heading, item or table within a paragraph cuts the paragraph in two
        for is_taken, part in groupby(lines, lambda line: all(word in roles for word in line.words)):
            if not is_taken:
                add_block(list(part), "paragraph")
    return roles


def _look_of(lines: Sequence[Phrase], page: PrintedPage) -> Look | None:
    """None in a scan, whose styles can't be compared from one page to the next."""
    last, style = lines[-1], lines[0].style
    if not style.weight:
        return None
    is_underlined = any(
        0 < rule.at - last.y < 0.7 * last.size and abs(rule.end - last.right) < last.size and rule.start < last.right
        for rule in page.rules.across
    )
    tint = round(style.red), round(style.blue)
    return Look(round(style.size, 1), style.weight, style.is_italic, is_underlined, tint, bookmark_depth(lines, page))
