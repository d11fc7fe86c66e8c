"""Captions, and the figures that they belong to."""

from collections.abc import Sequence
from dataclasses import replace

from ce_core.documents.sheet import Part, Sheet
from ce_core.model.blocks import Block
from ce_core.model.box import Box
from ce_core.model.numbering import CAPTION


def opens_a_caption(line: str) -> bool:
    return bool(CAPTION.match(line))


def with_figures(sheet: Sheet, parts: Sequence[Part]) -> list[Part]:
    """One page's parts with its captions known, and with a part for each figure."""
    parts = list(parts)
    for box in sheet.figures:
        _add_figure(sheet, parts, box)
    may_be_captions = ("paragraph", "heading")
    result = [
        p.turned_into("caption") if p.kind in may_be_captions and opens_a_caption(p.block.text) else p for p in parts
    ]
    for at, part in enumerate(result):
        if part.kind in ("figure", "table") and (caption := _caption_of(result, at)):
            part.block = replace(part.block, caption=" ".join(caption.block.text.split()))
        if part.kind == "figure" and not part.block.box and part.box:
            part.block = replace(part.block, box=part.box.turned(-part.sheet.turns))
    return result


def _add_figure(sheet: Sheet, parts: list[Part], box: Box) -> None:
    """Give the box to the figure's labels. A figure without any goes before the first part below it."""
    upright = box.turned(sheet.turns)
    for at, part in enumerate(parts):
        if part.kind == "figure" and not part.block.box and part.box and upright.holds(*part.box.centre):
            parts[at] = Part(replace(part.block, box=box), sheet)
            return
    column = {at: own for at, part in enumerate(parts) if (own := part.box) and own.shares_a_column(upright)}
    below = (at for at, own in column.items() if own.centre[1] > upright.centre[1])
    at = next(below, max(column, default=len(parts) - 1) + 1)
    parts.insert(at, Part(Block(kind="figure", box=box, page=sheet.index), sheet))


def _caption_of(parts: Sequence[Part], at: int) -> Part | None:
    """A table's caption usually stands above the table, and a figure's below the figure."""
    is_a_figure = parts[at].kind == "figure"
    for step in (1, -1) if is_a_figure else (-1, 1):
        if 0 <= at + step < len(parts) and (other := parts[at + step]).kind == "caption":
            found = CAPTION.match(other.block.text)
            is_the_nexts = step == 1 and not is_a_figure and any(each.block.table for each in parts[at + 2 : at + 3])
            is_taken = step == -1 and at > 1 and parts[at - 2].block.caption == " ".join(other.block.text.split())
            if (not found or bool(found["figure"]) == is_a_figure) and not (is_the_nexts or is_taken):
                return other
    return None
