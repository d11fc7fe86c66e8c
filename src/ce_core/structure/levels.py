"""The rank of each heading on its page, and the depth of each list item. These follow from sizes and margins."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ce_core.model.blocks import Block, Look
from ce_core.structure.page import Phrase, PrintedPage, PrintedTable, PrintedWord

_LOWEST_RANK = 4
_SMALLER = 1.15  # the ratio of sizes at which a heading ranks below another
_DEEPEST_STEP = 6  # in line heights; an item that starts further in is in another column


class Draft(NamedTuple):
    """A block with its printed lines. `line` is the number of its first among the page's `lines`."""

    block: Block
    lines: Sequence[Phrase]
    table: PrintedTable | None = None
    line: int = 0

    @property
    def words(self) -> list[PrintedWord]:
        return [word for line in self.lines for word in line.words]


def with_levels(drafts: Sequence[Draft], page: PrintedPage) -> Iterator[Draft]:
    sizes: list[float] = []  # the largest of each rank
    for size in sorted((each.lines[0].style.size for each in drafts if each.block.kind == "heading"), reverse=True):
        sizes += [size] if not sizes or size < sizes[-1] / _SMALLER else []
    margins: list[float] = []  # the x of the markers of the open lists, outermost first
    for draft in drafts:
        block, first = draft.block, draft.lines[0]
        start = page.bulleted.get(first.words[0], first.left)
        margins = [margin for margin in margins if 0.5 < (start - margin) / first.size < _DEEPEST_STEP * len(margins)]
        if block.kind == "item":
            margins.append(start)
            block = replace(block, level=len(margins))
        elif block.kind == "heading":
            rank, margins = min(_LOWEST_RANK, sum(size >= first.style.size for size in sizes)), []
            block = replace(block, level=rank, look=_look_of(draft, page))
        yield draft._replace(block=block)


def _look_of(heading: Draft, page: PrintedPage) -> Look | None:
    """None in a scan, whose styles can't be compared from one page to the next."""
    last, style = heading.lines[-1], heading.lines[0].style
    if not style.weight:
        return None
    is_underlined = any(
        0 < rule.at - last.y < 0.7 * last.size and abs(rule.end - last.right) < last.size and rule.start < last.right
        for rule in page.rules.across
    )
    tint, depth = (round(style.red), round(style.blue)), page.bookmark_depth(Phrase(heading.words).text)
    return Look(round(style.size, 1), style.weight, style.is_italic, is_underlined, tint, depth)
