"""The scores of a text's lines, as `ce_lines` holds them, so that a filter can cut the worst and keep the rest."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from operator import attrgetter
from typing import Any

from ce_core.rag import metadata as keys
from ce_core.rag.doubts import doubts_in, doubts_string
from ce_core.rag.metadata import Metadata
from ce_core.rag.packing import WordGroup, merged, pack_words, unpack_words, words_metadata

MAX_LINES_CHARS = 600
CUT = "[…]"
_LINE = re.compile(r"\S(?:.*\S)?")
_HEADER_RULE = re.compile(r"[|\s:-]*-[|\s:-]*")


def lines_string(text: str, groups: Sequence[WordGroup]) -> str | None:
    """None if there is nothing to choose between, or no room. The groups' places are in `text`."""
    lines, scores = list(_LINE.finditer(text)), []
    for number, line in enumerate(lines):
        first, last = (bisect_left(groups, at, key=attrgetter("start")) for at in line.span())
        if own := groups[first:last]:
            scores.append(merged(own)._replace(start=number, end=number + 1))
    if len(scores) < 2 or any(each.confidence is None for each in scores):
        return None
    packed = pack_words(_skeleton(text), scores)
    return packed if len(packed) <= MAX_LINES_CHARS else None


def trimmed(text: str, metadata: Mapping[str, Any], fails: Callable[[WordGroup], bool]) -> tuple[str, Metadata]:
    """The text without the lines that fail, and the changes to its metadata. If all fail or none, it is unchanged."""
    lines, scores = list(_LINE.finditer(text)), unpack_words(_skeleton(text), metadata.get(keys.LINES))
    cut = {each.start for each in scores if fails(each) and _can_be_cut(lines, each.start)}
    if not 0 < len(cut) < len(scores):
        return text, {}

    pieces, starts = [], [0, *(line.end() for line in lines)]  # each line with the blanks before it
    for number, line in enumerate(lines):
        piece = text[starts[number] : line.end()]
        if number in cut:  # a row leaves no trace, which would end its table
            piece = "" if number - 1 in cut or line[0].startswith("|") else piece.replace(line[0], CUT)
        pieces.append(piece)
    rest, new_starts = "".join(pieces), [0, *accumulate(map(len, pieces))]
    doubts, more = doubts_in(text, metadata)
    numbered = ((bisect_left(starts, doubt.start + 1) - 1, doubt) for doubt in doubts)
    moved = [d._replace(start=d.start + new_starts[at] - starts[at]) for at, d in numbered if at not in cut]
    kept = [each._replace(start=new_starts[each.end] - 1) for each in scores if each.start not in cut]
    return rest, words_metadata(merged(kept)) | {
        keys.DOUBTS: doubts_string(rest, moved, more),
        keys.LINES: lines_string(rest, kept),
        keys.TRIMMED: len(cut) + int(metadata.get(keys.TRIMMED) or 0),
    }


def _can_be_cut(lines: Sequence[re.Match[str]], number: int) -> bool:
    """Not a table's header, nor a line with the tags of one."""
    is_header = number + 1 < len(lines) and _HEADER_RULE.fullmatch(lines[number + 1][0])
    return not is_header and not re.search(r"</?t(?:able|r)\b", lines[number][0])


def _skeleton(text: str) -> str:
    """Without the blanks and empty lines that splitters change."""
    return "\n".join("".join(line.split()) for line in _LINE.findall(text))
