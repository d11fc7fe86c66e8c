"""The blocks of a printed page, and the block or cell that each of its words belongs to.

The page's lines are cut into segments. The model links neighbouring segments into groups, and says which groups are
tables. It then finds each table's cells and each other group's kind, and last how sure it is of every block.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from statistics import median

from ce_core.model.blocks import Block, BlockKind, Cell, Passage, Table
from ce_core.structure.cells import table_of
from ce_core.structure.conventions import entries_of_contents
from ce_core.structure.grouping import find_groups
from ce_core.structure.kinds import kinds_of
from ce_core.structure.levels import Draft, with_levels
from ce_core.structure.model import Judge, chance, trained_model
from ce_core.structure.page import Frame, Phrase, PrintedPage, PrintedParagraph, PrintedWord
from ce_core.structure.segments import Segment, Segments, cut_at_gaps
from ce_core.structure.spacing import line_numbers_of, spacing_of

_BROKEN = 0.25  # in line heights: a rule with a smaller gap is one rule
_LEAST_DOUBT = 0.0001  # no block is certain


@dataclass
class PrintedBlocks:
    """Bare blocks, which get their spans from `ce_core.model.blocks.spanned` once the page's text is written.

    Attributes:
        paragraphs: The page's words in the order of the blocks.
        spacing: The white space before each word of code.
    """

    blocks: list[Block] = field(default_factory=list)
    owners: dict[PrintedWord, Passage] = field(default_factory=dict)
    paragraphs: list[PrintedParagraph] = field(default_factory=list)
    spacing: dict[PrintedWord, str] = field(default_factory=dict)

    def add(self, draft: Draft, *, is_a_new_paragraph: bool) -> None:
        block = draft.block
        if draft.table:
            cells = []
            for printed in draft.table.cells:
                (row, column), (height, width) = printed.first.tolist(), (printed.last - printed.first + 1).tolist()
                cells.append(Cell(row=row, column=column, row_span=height, column_span=width))
                self.owners |= dict.fromkeys(printed.words, cells[-1])
            block = replace(block, table=Table(tuple(cells), draft.table.header_rows))
        else:
            self.owners |= dict.fromkeys(draft.words, block)
        self.blocks.append(block)
        before = [] if is_a_new_paragraph or not self.paragraphs else self.paragraphs.pop().lines
        self.paragraphs.append(PrintedParagraph([*before, *draft.lines]))
        if block.kind == "code":
            self.spacing |= spacing_of(draft.lines, "\n" if before else "\n\n")


def find_blocks(page: PrintedPage, judge: Judge | None = None) -> PrintedBlocks:
    """`judge` stands in for the trained model."""
    found, last = PrintedBlocks(), -1
    goes_on = {at for at, line in enumerate(page.lines) if line not in page.paragraph_starts}
    line_of = {word: at for at, line in enumerate(page.lines) for word in line.words}
    for draft in with_levels([*_without_line_numbers(_drafts(page, judge or trained_model()))], page):
        first = line_of.get(draft.words[0], -1)
        found.add(draft, is_a_new_paragraph=first != last + 1 or first not in goes_on)
        last = line_of.get(draft.words[-1], -1)
    return found


def _drafts(page: PrintedPage, judge: Judge) -> list[Draft]:
    """The blocks in reading order. Turned text that is in no table follows the rest, with blocks of its own."""
    if page.lines:
        page = replace(page, rules=page.rules.joined(_BROKEN * median(line.size for line in page.lines)))
    number = {line: at for at, line in enumerate(page.lines)}
    free = [line for lines, kind in page.paragraphs if not kind for line in lines if line.words]
    whole = entries_of_contents(free)
    parts = {line: [line] if line in whole else cut_at_gaps(line, page.rules.down) for line in free}
    segments = [Segment.level(part, number[line]) for line in free for part in parts[line]]
    drafts = _found(Segments([*segments, *_turned_segments(page)], page), judge) if segments else []
    entries = {line.words[0] for line in whole}
    for at, draft in enumerate(drafts):
        if draft.block.kind == "heading" and draft.words[0] in entries:  # a chapter's entry is set as its heading is
            drafts[at] = draft._replace(block=Block(kind="paragraph", is_plain=True))
    for line, known in _known(page, judge):
        # The blocks that the source knows keep their place among the others.
        place = sum(each.line <= number[line] for each in drafts)
        drafts.insert(place, known._replace(line=number[line]))
    placed = {word for draft in drafts for word in draft.words} if page.turned else set()
    for turned in page.turned:
        drafts += _drafts(turned.page.without(placed), judge)
    return drafts


def _without_line_numbers(drafts: Sequence[Draft]) -> Iterator[Draft]:
    """The numbers of a listing's lines become a block of their own."""
    for draft in drafts:
        if draft.block.kind == "code" and (numbers := line_numbers_of(draft.lines)):
            yield draft._replace(
                block=replace(draft.block, kind="line_number"), lines=[Phrase([each]) for each in numbers]
            )
            rest = ([word for word in line.words if word not in numbers] for line in draft.lines)
            draft = draft._replace(lines=[Phrase(words) for words in rest if words])
        yield draft


def _turned_segments(page: PrintedPage) -> Iterator[Segment]:
    lines = ((line, turned) for turned in page.turned for line in turned.page.lines)
    for number, (line, turned) in enumerate(lines, len(page.lines)):
        for part in cut_at_gaps(line, turned.page.rules.down):
            left, top, right, bottom = zip(*(turned.places[word] for word in part.words), strict=True)
            yield Segment(part, Frame(min(left), min(top), max(right), max(bottom)), number, is_turned=True)


def _known(page: PrintedPage, judge: Judge) -> Iterator[tuple[Phrase, Draft]]:
    """The blocks whose kind the source gives, each with its first line. A table still needs its cells."""
    for kind, group in groupby(page.paragraphs, attrgetter("kind")):
        paragraphs = [paragraph.lines for paragraph in group]
        if kind == "table":
            lines = [line for own in paragraphs for line in own]
            table = table_of([Segment.level(line, 0) for line in lines], page.rules, judge, is_known=True)
            block = Block(kind="table" if table else "paragraph", is_plain=True)
            yield lines[0], Draft(block, table.lines if table else lines, table)
        elif kind:
            yield from ((own[0], Draft(Block(kind=kind, is_plain=True), own)) for own in paragraphs)


def _found(segments: Segments, judge: Judge) -> list[Draft]:
    """The blocks that the segments form, in the order of their first lines."""
    if not (groups := find_groups(segments, judge)):
        return []
    drafts = []
    for members, table, *_ in groups:
        by_line = groupby((segments.all[at] for at in members), attrgetter("line"))
        lines = table.lines if table else [Phrase([w for each in own for w in each.phrase.words]) for _, own in by_line]
        drafts.append(Draft(Block(kind="table", is_plain=True), lines, table, segments.all[members[0]].line))
    kinds, odds = kinds_of(groups, [draft.words for draft in drafts], segments, judge)
    return [_judged(*each, segments.page) for each in zip(drafts, kinds, chance(odds).tolist(), strict=True)]


def _judged(draft: Draft, kind: BlockKind, confidence: float, page: PrintedPage) -> Draft:
    """The block with its kind, and with the chance that its kind, its edges and its cells are right."""
    kind = "table" if draft.table else "footer" if kind == "header" and draft.lines[0].y > page.height / 2 else kind
    confidence = min(max(round(confidence, 4), _LEAST_DOUBT), 1 - _LEAST_DOUBT)
    return draft._replace(block=replace(draft.block, kind=kind, structure_confidence=confidence))
