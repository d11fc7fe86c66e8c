"""The role of each word of a page. It is found once, from one reading, so that all local readers give the same."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from statistics import median
from typing import Self

import cv2
import numpy as np

from ce_core.engines.layout.components import Components
from ce_core.engines.layout.layout import Layout
from ce_core.engines.line_box import LineBox, Symbol
from ce_core.engines.recognition.view import Token, text_of
from ce_core.engines.structure.headings import find_headings
from ce_core.engines.structure.lists import find_items
from ce_core.engines.structure.rules import Rules
from ce_core.engines.structure.tables import find_tables
from ce_core.engines.structure.words import Phrase, PrintedWord
from ce_core.engines.word_boxes import boxes_of, pieces_of
from ce_core.model.role import BlockKind, Role

_LINE_HEIGHT = 32  # in pixels: finer scans show no more rules, and take longer


@dataclass(frozen=True)
class Structure:
    """For each line box, the role of each of its words, with how far along the line that stands, from 0 to 1."""

    roles: Mapping[LineBox, list[tuple[float, Role]]]

    @classmethod
    def of(cls, layout: Layout, lines: Sequence[list[Token]], *, right_to_left: bool = False) -> Self:
        """`lines` has what was read in each of `layout.boxes`."""
        page = _LevelPage(layout, dict(zip(layout.boxes, lines, strict=True)), right_to_left)
        roles = defaultdict(list)
        for word, role in _roles(page).items():
            roles[word.line].append((page.shares[word], role))
        return cls(roles)

    def role_at(self, line: LineBox, share: float) -> Role:
        return min(self.roles[line], key=lambda word: abs(word[0] - share))[1]


class _LevelPage:
    """The page turned about its middle so that its lines are level, and mirrored if they run from right to left."""

    def __init__(self, layout: Layout, tokens: Mapping[LineBox, list[Token]], is_mirrored: bool) -> None:
        self.layout, self._tokens = layout, tokens
        height, width = layout.page.shape[:2]
        self._turn = cv2.getRotationMatrix2D((width / 2, height / 2), math.degrees(layout.tilt), 1)
        if is_mirrored:
            self._turn[0] = [0, 0, width - 1] - self._turn[0]
        self.shares: dict[PrintedWord, float] = {}
        self.paragraphs = [
            [
                Phrase(sorted((word for box in row for word in self._words(box)), key=lambda word: word.x))
                for row in rows
            ]
            for rows in layout.paragraphs
        ]

    def rules(self, line_height: float) -> Rules:
        scale = min(1, _LINE_HEIGHT / line_height)
        grey = cv2.cvtColor(self.layout.page, cv2.COLOR_RGB2GRAY)
        level = cv2.warpAffine(grey, self._turn, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        small = cv2.resize(level, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return Rules.of(np.asarray(small, np.uint8), line_height * scale).scaled(1 / scale)

    @property
    def ink(self) -> Components:
        components = self.layout.components
        x, y = self._turn @ [components.x, components.y, np.ones(len(components))]
        return replace(components, x=x, y=y)

    def _words(self, line: LineBox) -> Iterator[PrintedWord]:
        """A line in which nothing was read counts as one word, since another reader may find some there."""
        across, y = self._turn[0].tolist(), float(self._turn[1] @ (line.x, line.y, 1))
        pieces = pieces_of(self._tokens.get(line, []))
        texts = list(map(text_of, pieces)) or [line.text if isinstance(line, Symbol) else ""]
        for text, box in zip(texts, boxes_of(pieces, line, self.layout.ink_in(line)) or [line], strict=True):
            x = across[0] * box.x + across[1] * box.y + across[2]
            word = PrintedWord(text, x - box.length / 2, x + box.length / 2, y, line.height, line)
            self.shares[word] = line.share_along(box.x, box.y)
            yield word


def _roles(page: _LevelPage) -> dict[PrintedWord, Role]:
    """Each kind takes its words in turn, and what is left are paragraphs."""
    layout, numbers, roles = page.layout, count(), dict[PrintedWord, Role]()
    all_lines = list(chain.from_iterable(page.paragraphs))

    def give(lines: Sequence[Phrase], kind: BlockKind, level: int = 0) -> None:
        role = Role(kind, next(numbers), level)
        roles.update({word: role for line in lines for word in line.words if word not in roles})

    def free() -> list[Phrase]:
        return [line for line in all_lines if not any(word in roles for word in line.words)]

    for lines in page.paragraphs:
        boxes = [line.words[0].line for line in lines]
        if any(map(layout.indents.get, boxes)):
            give(lines, "code")
        elif any(box.is_vertical or layout.is_overprint(box) for box in boxes):
            give(lines, "paragraph")
    if lines := free():
        for table in find_tables(lines, page.rules(median(line.size for line in lines))):
            number = next(numbers)
            roles.update({word: Role("table", number, 0, *cell) for word, cell in table.items()})
    starts = {lines[0] for lines in page.paragraphs}
    for rank, lines in find_headings(free(), starts, layout.page, all_lines):
        give(lines, "heading", rank)
    for depth, lines in find_items(free(), starts, page.ink):
        give(lines, "item", depth)
    for lines in page.paragraphs:
        for line_group in _unbroken(lines, roles):
            give(line_group, "paragraph")
    return roles


def _unbroken(lines: Sequence[Phrase], roles: Mapping[PrintedWord, Role]) -> list[list[Phrase]]:
    """The parts of a paragraph before and after a heading, item or table that stands within it."""
    parts: list[list[Phrase]] = [[]]
    for line in lines:
        if all(word in roles for word in line.words):
            parts.append([])
        else:
            parts[-1].append(line)
    return [part for part in parts if part]
