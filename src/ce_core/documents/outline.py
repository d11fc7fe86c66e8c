"""One outline for a file. A page ranks only its own headings, so depths come from the styles that recur in the file."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Self

from ce_core.documents.sheet import Part, Sheet
from ce_core.model.blocks import Look
from ce_core.model.numbering import Numbering, numbering_of

_SAME_SIZE = 1.09  # the ratio by which the measured size of one type varies
_RARE = 0.2  # a style that stands under another less often than this is not that style's child

_CONTENTS = re.compile(
    "(?:tableof)?contents|inhalt(?:sverzeichnis)?|sommaire|tabledesmatières|índice|содержание|目[录錄次]"
)
_ENTRY = re.compile(r"(?P<before>.*\D)[ .…]\d{1,3}|\d{1,3} (?P<after>.*)")


@dataclass(frozen=True)
class Heading:
    """What a heading shows of its depth.

    Attributes:
        size: Of its type, where the body's is 1.
        level: Its rank on its own page; 0 if the page gave it none.
        look: Its type, if a PDF states it.
        is_listed: The file's table of contents names it.
    """

    page: int
    numbering: Numbering | None
    size: float | None
    level: int
    look: Look | None = None
    is_listed: bool = False

    @classmethod
    def of(cls, part: Part, contents: Container[str] = ()) -> Self:
        block = part.block
        return cls(
            part.sheet.index,
            numbering_of(block.text)[0],
            part.size,
            block.level,
            block.look,
            _key(block.text) in contents,
        )


def titles_in_contents(sheets: Iterable[Sheet]) -> set[str]:
    """The titles on the first page that lists several with page numbers, and that is headed as a table of contents."""
    for sheet in sheets:
        if any(_CONTENTS.fullmatch(_key(line.text)) for line in sheet.lines[:5]):
            entries = (_ENTRY.fullmatch(line.text) for line in sheet.lines)
            return {_key(entry["before"] or entry["after"]) for entry in entries if entry}
    return set()


def _key(title: str) -> str:
    return "".join(filter(str.isalpha, title)).casefold()


def depths_of(headings: Sequence[Heading]) -> list[int]:
    """Each heading's depth, from 1. Headings of one style have one depth."""
    styles = _styles_of(headings)
    members = defaultdict(list)
    for style, heading in zip(styles, headings, strict=True):
        members[style].append(heading)
    looks = {style: _typical(own) for style, own in members.items()}

    # Walk the file, and count under which style each style stands.
    nestings, path = Counter[tuple[Hashable, Hashable]](), list[Hashable]()
    for style in styles:
        if style in path:
            del path[path.index(style) :]
        while path and _outranks(looks[style], looks[path[-1]]):
            path.pop()
        nestings.update((outer, style) for outer in path)
        path.append(style)
    # A file may open within a section, so a style can outrank another without ever standing above it.
    known = [(a, b) for a in looks for b in looks if _is_parent_number(looks[a], looks[b])]

    parents: dict[Hashable, set[Hashable]] = {style: set() for style in members}
    usual = [pair for pair, count in nestings.most_common() if count >= _RARE * len(members[pair[1]])]
    for outer, inner in [*known, *usual]:
        if inner not in _ancestors(outer, parents):
            parents[inner].add(outer)

    @cache
    def depth(style: Hashable) -> int:
        return 1 + max(map(depth, parents[style]), default=0)

    # Markdown has six levels. A deeper outline merges its top ones, which are the cover's titles.
    excess = max(0, max(map(depth, styles), default=0) - 6)
    return [max(1, depth(style) - excess) for style in styles]


def _ancestors(style: Hashable, parents: dict[Hashable, set[Hashable]]) -> set[Hashable]:
    found, todo = set(), {style}
    while todo:
        found |= todo
        todo = {parent for each in todo for parent in parents[each]} - found
    return found


def _styles_of(headings: Sequence[Heading]) -> list[Hashable]:
    """A numbered heading's style is its numbering. Another heading shares that style if it looks the same."""
    sizes = _size_classes(heading.size for heading in headings if heading.size)
    numberings: dict[Hashable, Counter[Numbering]] = defaultdict(Counter)

    def look(heading: Heading) -> Hashable:
        if heading.look:
            return heading.look._replace(bookmark=0), heading.is_listed
        return ("size", sizes[heading.size]) if heading.size else ("level", heading.level)

    for heading in headings:
        if heading.numbering:
            numberings[look(heading)][heading.numbering] += 1
            numberings[heading.page, look(heading)][heading.numbering] += 1

    def style(heading: Heading) -> Hashable:
        # A model sees one page at a time, so its levels mean most on that page.
        alike = numberings[look(heading)] if heading.size else numberings[heading.page, look(heading)]
        alike = alike or numberings[look(heading)]
        return heading.numbering or (alike.most_common(1)[0][0] if alike else look(heading))

    # A bookmark gives the depth of its heading, and of those in the same style that have none.
    styles, bookmarks = list(map(style, headings)), defaultdict[Hashable, Counter[int]](Counter)
    depths = [heading.look.bookmark if heading.look else 0 for heading in headings]
    for each, depth in zip(styles, depths, strict=True):
        bookmarks[each].update([depth] * bool(depth))
    return [
        ("bookmark", depth or bookmarks[each].most_common(1)[0][0]) if bookmarks[each] else each
        for each, depth in zip(styles, depths, strict=True)
    ]


def _size_classes(sizes: Iterable[float]) -> dict[float, float]:
    """For each size, the middle of the densest cluster that it lies in."""
    counts = Counter(sizes)
    rounded = Counter[float]()
    for size, count in counts.items():
        rounded[round(size, 2)] += count

    def near(middle: float) -> list[float]:
        return [size for size in rounded if middle / _SAME_SIZE <= size <= middle * _SAME_SIZE]

    classes: dict[float, float] = {}
    for middle in sorted(rounded, key=lambda size: (-sum(rounded[each] for each in near(size)), size)):
        if middle not in classes:
            classes = dict.fromkeys(near(middle), middle) | classes
    return {size: classes[round(size, 2)] for size in counts}


def _typical(headings: Sequence[Heading]) -> Heading:
    sizes, levels = [each.size for each in headings if each.size], [each.level for each in headings if each.level]
    numbering = next((each.numbering for each in headings if each.numbering), None)
    looks = Counter(each.look for each in headings if each.look)
    look = max(looks, key=lambda each: (each.bookmark > 0, looks[each]), default=None)
    is_listed = 2 * sum(each.is_listed for each in headings) > len(headings)
    return Heading(0, numbering, median(sizes) if sizes else None, round(median(levels or [0])), look, is_listed)


def _is_parent_number(a: Heading, b: Heading) -> bool:
    """By their bookmarks, or else by their decimal numbers."""
    if a.look and b.look and a.look.bookmark and b.look.bookmark:
        return a.look.bookmark < b.look.bookmark
    return bool(a.numbering and b.numbering and 0 < a.numbering.parts < b.numbering.parts)


def _outranks(a: Heading, b: Heading) -> bool:
    if _is_parent_number(a, b) or _is_parent_number(b, a):
        return _is_parent_number(a, b)
    if a.look and b.look:
        return _prominence(a, a.look) > _prominence(b, b.look)
    if a.size and b.size:
        return a.size > b.size * _SAME_SIZE
    return 0 < a.level < b.level


def _prominence(heading: Heading, look: Look) -> tuple[float, ...]:
    return look.size, look.weight, heading.is_listed, not look.is_italic
