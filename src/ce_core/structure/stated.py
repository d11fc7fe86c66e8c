"""What a file states of its own structure, as features. Tags and bookmarks may be wrong, so the model weighs them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ce_core.agreement.arrays import Floats
from ce_core.structure.model import Features
from ce_core.structure.page import PrintedCell, PrintedPage, PrintedWord

_TAGGED = ("paragraph", "heading", "item", "table", "caption", "footnote", "figure", "code")


def stated_of(words: Sequence[PrintedWord], page: PrintedPage) -> Features:
    """What the page states of each word and of its line."""
    kinds = np.array([word.tag.kind if word.tag else "" for word in words])
    titled = (
        {word for line in page.lines if page.bookmark_depth(line.text) for word in line.words} if page.bookmarks else ()
    )
    return {f"tag_{kind}": kinds == kind for kind in _TAGGED} | {
        "tagged_headings": np.mean(kinds == "heading") if any(kinds) else -1,
        "tagged_tables": np.mean(kinds == "table") if any(kinds) else -1,
        "line_is_bookmarked": np.array([word in titled for word in words]),
        "bookmarks": len(page.bookmarks),
    }


def tag_numbers(words: Sequence[PrintedWord], part: str) -> Floats:
    """The number of each word's block, row or cell. NaN if it has none, so that a difference of two is unknown too."""
    return np.array([getattr(word.tag, part, 0) or np.nan for word in words], float)


def tags_part(one: Floats, other: Floats) -> Floats:
    """1 where two of the `tag_numbers` differ, -1 where they are the same, and 0 where one is unknown."""
    return np.asarray(np.nan_to_num(2 * np.sign(abs(one - other)) - 1))


def tags_on_cells(cells: Sequence[PrintedCell]) -> Features:
    """The shares of a table's cells that the tags give in just the same way, and that they give otherwise."""
    stated = defaultdict(set)
    for word in (word for cell in cells for word in cell.words if word.tag and word.tag.cell):
        stated[word.tag].add(word)
    same = np.mean([stated.get(cell.words[0].tag) == set(cell.words) for cell in cells]) if stated else 0
    return {"tags_agree": same, "tags_differ": bool(stated) - same}
