"""Finding chunks in the text that they were cut from.

Splitters report offsets too, but wrong ones for repeated text and for overlap that is counted in tokens. We rely only
on chunks coming in order and following on from each other, and give no position rather than a guess.
"""

import unicodedata
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

ALIKE = 0.85
"""Overlaps are equal where a splitter fills chunk after chunk. A shorter chunk shows that it cut at a break instead."""

CLEAR_LEAD = 3
"""A repeated chunk is placed where it is this many times nearer to the expected position than its next occurrence."""


def locate(text: str, chunks: Sequence[str]) -> list[tuple[int, int] | None]:
    """Each chunk's `(start, end)` in the text; None where it is not there, or could be in several places."""
    folds = {ord(character): _fold(character) for character in set(text).union(*chunks)}
    folded = text.translate(folds)
    origins = np.repeat(np.arange(len(text)), [len(folds[ord(character)]) for character in text])
    present = {at: part for at, chunk in enumerate(chunks) if (part := chunk.translate(folds)) and part in folded}

    spans: list[tuple[int, int] | None] = [None] * len(chunks)
    for (at, part), start in zip(present.items(), _starts(folded, list(present.values())), strict=True):
        if start is None:
            continue
        first, end = int(origins[start]), int(origins[start + len(part) - 1]) + 1
        verbatim = chunks[at].strip()
        if text[first:end] == verbatim or verbatim not in text:  # otherwise its blanks show that it is from elsewhere
            spans[at] = first, end
    return spans


def _fold(character: str) -> str:
    """Without what splitters change: blanks, a character cut between tokens, and an uncased tokenizer's losses."""
    if character.isspace() or character == "\N{REPLACEMENT CHARACTER}":
        return ""
    parts = unicodedata.normalize("NFKD", character).casefold()
    return "".join(part for part in parts if not unicodedata.combining(part) and not part.isspace())


def _starts(text: str, chunks: list[str]) -> list[int | None]:
    """A chunk's place is certain where packing from the front and from the back give the same one."""
    latest = _packed(text, chunks)
    mirrored = _packed(text[::-1], [chunk[::-1] for chunk in reversed(chunks)])[::-1]
    starts: list[int | None] = [
        start if start == len(text) - from_end - len(chunk) else None
        for start, from_end, chunk in zip(latest, mirrored, chunks, strict=True)
    ]
    for is_open, group in groupby(range(len(chunks)), key=[start is None for start in starts].__getitem__):
        stretch = list(group)
        before, after = stretch[0] - 1, stretch[-1] + 1
        if is_open and before >= 0 and after < len(chunks):
            starts[before + 1 : after] = _spread(text, chunks[before:after], latest[before], latest[after])
    return starts


def _packed(text: str, chunks: list[str]) -> list[int]:
    """Each chunk's start if it overlaps the one before as little as it can. Every chunk occurs in the text."""
    starts, reached = [], 0
    for chunk in chunks:
        start = text.rfind(chunk, 0, reached + len(chunk))
        if start < 0 or start + len(chunk) <= reached:  # it adds nothing here: the splitter may have left text out
            start = max(start, text.find(chunk, reached))
        starts.append(start)
        reached = start + len(chunk)
    return starts


def _spread(text: str, chunks: list[str], first: int, following: int) -> list[int | None]:
    """Place the chunks after the first, which overlap in repeated text, if equal overlaps clearly fit them all."""
    lengths = [len(chunk) for chunk in chunks[1:]]
    if min(lengths) < ALIKE * max(lengths):
        return [None] * len(lengths)
    overlap = (sum(map(len, chunks)) - (following - first)) / len(chunks)
    expected = float(first)
    starts = []
    for previous, chunk in pairwise(chunks):
        expected += len(previous) - overlap
        starts.append(_clearly_nearest(text, chunk, round(expected)))
    return starts if overlap > 0 and None not in starts else [None] * len(starts)


def _clearly_nearest(text: str, chunk: str, position: int) -> int | None:
    found = text.rfind(chunk, 0, position + len(chunk)), text.find(chunk, position + 1)
    nearest, *others = sorted((start for start in found if start >= 0), key=lambda start: abs(start - position))
    clear = all(abs(other - position) >= CLEAR_LEAD * abs(nearest - position) for other in others)
    return nearest if clear else None
