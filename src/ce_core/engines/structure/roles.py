"""The role of each word of a page. `ce_core.model.blocks.blocks_from_roles` makes typed blocks of words with roles."""

from collections.abc import Sequence
from itertools import count, groupby

from ce_core.engines.structure.page import Phrase, PrintedPage, PrintedWord
from ce_core.engines.structure.prose import find_headings, find_items
from ce_core.engines.structure.tables import find_tables
from ce_core.model.role import BlockKind, Role


def find_roles(page: PrintedPage) -> dict[PrintedWord, Role]:
    """Tables, headings and list items take their words in that order. The words that are left form paragraphs."""
    numbers, roles = count(), dict[PrintedWord, Role]()

    def add_block(lines: Sequence[Phrase], kind: BlockKind, level: int = 0) -> None:
        role = Role(kind, next(numbers), level)
        roles.update({word: role for line in lines for word in line.words if word not in roles})

    def free_lines() -> list[Phrase]:
        return [line for line in page.lines if not any(word in roles for word in line.words)]

    for lines, kind in page.paragraphs:
        if kind:
            add_block(lines, kind)
    for table in find_tables(free_lines(), page.rules):
        number = next(numbers)
        roles.update({word: Role("table", number, 0, *place) for word, place in table.items()})
    for rank, lines in find_headings(free_lines(), page):
        add_block(lines, "heading", rank)
    for depth, lines in find_items(free_lines(), page):
        add_block(lines, "item", depth)
    for lines, _ in page.paragraphs:  # a heading, item or table within a paragraph cuts the paragraph in two
        for is_taken, part in groupby(lines, lambda line: all(word in roles for word in line.words)):
            if not is_taken:
                add_block(list(part), "paragraph")
    return roles
