"""A page as Markdown, written from its words' roles. Each word keeps all that is known of it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from ce_core.model.consensus import Word
from ce_core.model.role import Role

_INLINE = r"[\\`*|]|(?<!\w)_|_(?!\w)|<(?=[A-Za-z/!?])|&(?=#?\w+;)|\](?=[(\[:])"
_AT_LINE_START = r"^ *(?P<first>#(?=#*(?:\s|$))|>|[-+](?= |$)|-(?=[- ]*$)|=(?==*$)|~(?=~~))|^ *\d+(?P<dot>[.)])(?= |$)"
_WOULD_BE_MARKUP = re.compile(f"{_AT_LINE_START}|{_INLINE}", re.M)
_WOULD_BE_INLINE = re.compile(_INLINE)
_WOULD_END_A_CELL = re.compile(r"(?<!\\)\|")
_BULLET = re.compile(r"[•·●○◦▪■◆►➢] *|[-–—*] +")
_NUMBER = re.compile(r"\d{1,3}[.)] ")


class _Run(NamedTuple):
    """`text[start:end]` holds neighbouring words of one role, with the marks around them."""

    start: int
    end: int
    words: Sequence[Word]


def to_markdown(text: str, words: Sequence[Word], *, is_plain: bool) -> tuple[str, tuple[Word, ...]]:
    """The Markdown, and the words at their places in it. If the text `is_plain`, what looks like markup is escaped."""
    if not any(word.role for word in words):
        return text, tuple(words)
    blocks: dict[tuple[str, int], dict[Role, list[_Run]]] = defaultdict(lambda: defaultdict(list))
    for role, run in _runs(text, words):
        blocks[role.kind, role.block][role].append(run)
    writer, last_kind = _Writer(text, is_plain), None
    for (kind, _), cells in blocks.items():
        writer.put("" if not last_kind else "\n" if kind == last_kind == "item" else "\n\n")
        if kind == "table":
            writer.table(cells)
        else:
            [(role, runs)] = cells.items()
            writer.block(role, runs, follows_an_item=last_kind == "item")
        last_kind = kind
    return "".join(writer.pieces), tuple(writer.words)


def _runs(text: str, words: Sequence[Word]) -> Iterator[tuple[Role, _Run]]:
    """All of the text but the blanks between runs. A word that a person added goes with its line."""
    roles: list[Role] = []
    for at, word in enumerate(words):
        is_on_the_line = at > 0 and "\n" not in text[words[at - 1].end : word.start]
        following = next((each for each in words[at + 1 : at + 9] if each.role), None) if not word.role else None
        if following and not is_on_the_line and "\n" not in text[word.end : following.start]:
            word = following
        goes_on = is_on_the_line or (at > 0 and roles[-1].block < 0)
        roles.append(word.role or (roles[-1] if goes_on else Role("paragraph", -1 - at)))

    def starts_a_run(at: int) -> bool:
        """Paragraphs and code keep their own line breaks."""
        is_a_new_line = "\n" in text[words[at - 1].end : words[at].start]
        return roles[at] != roles[at - 1] or (is_a_new_line and roles[at].kind not in ("paragraph", "code"))

    firsts = [0, *filter(starts_a_run, range(1, len(words))), len(words)]
    cuts = [0, *(_cut(text, words[at - 1].end, words[at].start) for at in firsts[1:-1]), len(text)]
    for (first, last), (start, end) in zip(pairwise(firsts), pairwise(cuts), strict=True):
        own = text[start:end]
        lead = len(own) - len(own.lstrip("\n" if roles[first].kind == "code" else None))
        yield roles[first], _Run(start + lead, start + len(own.rstrip()), words[first:last])


def _cut(text: str, start: int, end: int) -> int:
    """Between two words: the marks before the first blank close one, and the rest open the other."""
    return next((at for at in range(start, end) if text[at].isspace()), start)


@dataclass
class _Writer:
    source: str
    is_plain: bool
    pieces: list[str] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    length: int = 0
    margins: list[int] = field(default_factory=list)  # where the text of each open list item starts

    def put(self, piece: str) -> None:
        self.pieces.append(piece)
        self.length += len(piece)

    def table(self, cells: dict[Role, list[_Run]]) -> None:
        grid = {(role.row, role.column): runs for role, runs in cells.items()}
        columns = sorted({column for _, column in grid})
        for row in sorted({0} | {row for row, _ in grid}):
            self.put("\n|" if row else "|")
            for column in columns:
                self.put(" ")
                self._join(grid.get((row, column), []), " ", _WOULD_BE_INLINE if self.is_plain else _WOULD_END_A_CELL)
                self.put(" |")
            self.put("" if row else "\n|" + " --- |" * len(columns))

    def block(self, role: Role, runs: list[_Run], *, follows_an_item: bool) -> None:
        inline = _WOULD_BE_INLINE if self.is_plain else None
        if role.kind == "code":
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", self.source)), default=0))
            self.put(f"{fence}\n")
            self._join(runs, "\n", None)
            self.put(f"\n{fence}")
        elif role.kind == "heading":
            self.put("#" * role.level + " ")
            self._join(self._without_bullet(runs), " ", inline)
        elif role.kind == "item":
            number = _NUMBER.match(self.source, runs[0].start)
            self.margins = self.margins[: role.level - 1] if follows_an_item else []
            indent = self.margins[-1] if self.margins else 0
            self.margins.append(indent + (len(number[0]) if number else 2))
            self.put(" " * indent + ("" if number else "- "))
            self._join(self._without_bullet(runs), " ", inline)
        else:
            self._join(runs, "\n", _WOULD_BE_MARKUP if self.is_plain else None)

    def _without_bullet(self, runs: list[_Run]) -> list[_Run]:
        first = runs[0]
        if not (bullet := _BULLET.match(self.source, first.start, first.end)) or bullet.end() == first.end:
            return runs
        start = bullet.end()
        words = [replace(word, start=max(word.start, start)) for word in first.words if word.end > start]
        return [_Run(start, first.end, words), *runs[1:]]

    def _join(self, runs: list[_Run], line_break: str, unsafe: re.Pattern[str] | None) -> None:
        """Write the runs, with a backslash before each `unsafe` character."""
        for at, run in enumerate(runs):
            self.put(line_break if at else "")
            own = self.source[run.start : run.end].replace("\n", line_break)
            escapes = [found.start(found.lastgroup or 0) for found in unsafe.finditer(own)] if unsafe else []
            written = "\\".join(own[start:end] for start, end in pairwise([0, *escapes, len(own)]))
            for word in run.words:
                start, end = (x - run.start + bisect_left(escapes, x - run.start) for x in (word.start, word.end))
                self.words.append(
                    replace(word, text=written[start:end], start=self.length + start, end=self.length + end)
                )
            self.put(written)
