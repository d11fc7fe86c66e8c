"""Running text: which paragraphs go on after a column or a page, and how their lines and broken words are joined."""

import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from importlib.resources import files
from itertools import pairwise

import regex

from ce_core.documents.sheet import FULL_LINE, Part, width_of, with_edits
from ce_core.model.blocks import Block, Passage, lowest_structure_confidence
from ce_core.model.text import UNSPACED

_FULL = 0.75  # of the longest line; a ragged margin leaves lines this short
_SAME_SIZE = 0.2  # how far the measured size of one type varies
_INDENT = 0.015  # of the page
_FINISHED = regex.compile(r"[\p{Sentence_Terminal}:：…][\p{Pe}\p{Pf}\"'*_]*(?:\[\^[^\]]+\]|[⁰¹²³⁴-⁹])*$")
_HYPHENS = "-‐‑\xad¬⸗"
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:-\p{L}[\p{L}\p{M}]*)*")
_HEAD = regex.compile(rf"(?r)(\p{{L}}[\p{{L}}\p{{M}}]*)[{_HYPHENS}]$")
_BROKEN = regex.compile(r"\b(\p{L}+)-\n(\p{L}+)")
_CONJUNCTION = re.compile(r"(?:and|or|und|oder|bzw|en|of|och|og)\b(?!$)")
_ABBREVIATION = re.compile(r"\b(?:(?:\w\.){2,}|(?:etc|cf|vs|viz|approx|incl|bzw|usw|vgl|ca)\.)$")
_CUT_ADDRESS = re.compile(r"https?:(?:\n//|//\n|//\S*\.\n[a-z][\w.-]*/)")  # both halves show that it is one
_MARKER = re.compile(r"[(（]?(?:\d{1,3}|[a-z]|[ivx]{2,4}|[一二三四五六七八九十]+)(?:[)）、]|\.(?!\d))")


def is_finished(text: str) -> bool:
    """Whether a text ends as a sentence does."""
    return bool(_FINISHED.search(text[-40:]))


def goes_on(before: Part, after: Part, *, is_interrupted: bool) -> bool:
    """Whether a paragraph is the rest of the paragraph or list item before it.

    Args:
        is_interrupted: A table, figure or footnote stands between the two.
    """
    if after.kind != "paragraph" or not (before.lines and after.lines) or _MARKER.match(after.block.text):
        return False
    if before.size and after.size and abs(before.size - after.size) > _SAME_SIZE and after.is_prose:
        return False
    last, first = before.lines[-1], after.lines[0]
    is_a_new_page = before.sheet is not after.sheet
    is_a_break = is_a_new_page or bool(last.box and first.box and first.box.is_in_next_column(last.box))
    if first.text[0].islower():
        is_a_phrase = last.text.split()[-1].islower() and not (
            before.kind == "paragraph" and before.block.text[0].isdigit()
        )
        is_running_text = before.is_prose or last.text[-1] in _HYPHENS or (is_a_new_page and is_a_phrase)
        return is_running_text and (
            not is_finished(last.text) or (is_a_break and bool(_ABBREVIATION.search(last.text)))
        )
    # The next word may be a name or a number, and some scripts have no capitals. Then the first part must show it.
    if not is_a_break or is_finished(last.text) or not before.is_prose or (is_interrupted and not is_a_new_page):
        return False
    if _is_indented(after) or (last.text[-1].isdigit() and not _fills_its_line(before)):
        return False
    is_a_sentence = before.kind == "paragraph" and _has_sentences(before.block.text)
    return is_a_sentence or last.text[-1] in f",，、{_HYPHENS}" or _fills_its_line(before)


def _has_sentences(text: str) -> bool:
    """Unlike a title or a label, which also end without a full stop."""
    words = text.split()
    is_lower = 2 * sum(word[0].islower() for word in words) > len(words)
    return width_of(text) >= FULL_LINE and (is_lower or bool(re.search("[，。、،]", text)))


def _fills_its_line(part: Part) -> bool:
    last, sheet = part.lines[-1], part.sheet
    if not (last.box and part.box):
        return False
    column = part.box.width if len(part.lines) > 1 else max(line.box.width for line in sheet.lines if line.box)
    return last.box.width > 0.9 * column


def _is_indented(part: Part) -> bool:
    first, second = (line.box for line in (part.lines * 2)[:2])
    return bool(first and second and first.left - second.left > _INDENT)


class Spellings:
    """The words of a file. With a list of English words, they show whether a hyphen at a line's end is a word's own."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._counts, self._breaks = Counter[str](), list[tuple[str, str]]()
        for text in map(str.casefold, texts):
            self._counts.update(_WORD.findall(text))
            self._breaks += _BROKEN.findall(text) if "-\n" in text else ()

    def keeps_hyphen(self, head: str, tail: str) -> bool:
        """A hyphen goes only on evidence: the word is known without it, or the file breaks words and a half is none."""
        if tail[0].isupper() and not head.isupper():
            return True
        head, tail = head.casefold(), tail.casefold()
        if self._counts[f"{head}-{tail}"] > self._counts[head + tail]:
            return True
        tail = tail.partition("-")[0]
        if self._is_known(head + tail):
            return False
        # The broken word itself counts once for each of its halves.
        are_words = all(len(half) > 2 and self._is_known(half, beyond=1) for half in (head, tail))
        return are_words or min(len(head), len(tail)) < 2 or not self._breaks_words

    def _is_known(self, word: str, beyond: int = 0) -> bool:
        return self._counts[word] > beyond or word in _english()

    @cached_property
    def _breaks_words(self) -> bool:
        """Whether the file's typesetter hyphenates: several of its line ends are known to split a word."""
        return sum(self._is_known(head + tail) for head, tail in self._breaks) > 1


@cache
def _english() -> frozenset[str]:
    """SCOWL's American and British words; see english.LICENSE."""
    return frozenset(gzip.decompress(files(__package__).joinpath("english.txt.gz").read_bytes()).decode().split())


class OpenText:
    """A paragraph, list item or footnote that a later part may go on with.

    Attributes:
        is_interrupted: A table, figure or footnote has come since the last part.
    """

    def __init__(self, first: Part, spellings: Spellings) -> None:
        self.last, self.is_interrupted, self._spellings = first, False, spellings
        self._pieces = [with_lines_joined(first.block, spellings, is_prose=first.is_prose)]

    def extend(self, part: Part) -> None:
        before, after = self._pieces[-1], with_lines_joined(part.block, self._spellings, is_prose=part.is_prose)
        start, _, seam = _seam(before.text + after.text, len(before.text), len(before.text), self._spellings)
        self._pieces[-1:] = before.edited([(start, len(before.text), seam)]), after
        self.last, self.is_interrupted = part, False

    def closed(self) -> Block:
        first, *rest = self._pieces
        is_plain, lowest = all(piece.is_plain for piece in self._pieces), lowest_structure_confidence(self._pieces)
        return replace(first.joined(rest, ""), is_plain=is_plain, structure_confidence=lowest)


def with_lines_joined(block: Block, spellings: Spellings, *, is_prose: bool = True) -> Block:
    """A paragraph keeps the line ends that its author made, as in an address, a receipt or a poem."""

    def edits(passage: Passage) -> Iterator[tuple[int, int, str]]:
        if "\n" not in passage.text:
            return
        lines = list(re.finditer(r"\S(?:[^\n]*\S)?", passage.text))
        longest = max((width_of(line[0]) for line in lines), default=0)
        for above, line in pairwise(lines):
            is_a_row = above[0][-1].isdigit() and line[0][-1].isdigit()
            is_full = is_prose and width_of(above[0]) >= _FULL * longest
            runs_on = line[0][0].islower() and (is_prose or above[0][-1] in _HYPHENS)
            is_wrapped = (is_full or runs_on) and not is_a_row and not _MARKER.match(line[0])
            if is_wrapped or block.kind != "paragraph":
                yield _seam(passage.text, above.end(), line.start(), spellings)

    return block if block.kind in ("code", "formula", "figure") else with_edits(block, edits)


def _seam(text: str, start: int, end: int, spellings: Spellings) -> tuple[int, int, str]:
    """The edit that closes the line end at `start:end`."""
    before, after = text[max(0, start - 40) : start], text[end : end + 40]
    if (head := _HEAD.search(before)) and (tail := _WORD.match(after)) and not UNSPACED.match(before[-2]):
        if _CONJUNCTION.match(after) and after[len(tail[0]) :].startswith(" "):  # "pre- and post-war"
            return start, end, " "
        is_kept = before[-1] in "-‐‑" and spellings.keeps_hyphen(head[1], tail[0])
        return start - (not is_kept), end, ""
    is_a_range = bool(re.search(r"\w[-–/]$", before))
    is_an_address = bool(_CUT_ADDRESS.search(f"{before}\n{after}"))
    are_digits = before[-1:].isdigit() and after[:1].isdigit()
    is_unspaced = UNSPACED.match(before[-1:]) or UNSPACED.match(after[:1])
    return start, end, "" if is_an_address or ((is_a_range or is_unspaced) and not are_digits) else " "
