"""The regions as one image: numbered strips, one under another."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from ce_core.model.box import Box

# In pixels.
_HEIGHT, _WIDEST = 56, 1400
_LABEL, _GAP = 70, 10
_ALONG, _ACROSS = 0.8, 0.12  # margins, in line heights: a faded last digit may lie outside its box


def numbered_crops(page: Image.Image, boxes: Sequence[Box], words: Sequence[Box], quarter_turns: int) -> Image.Image:
    """They are cut from the page at its full resolution, which a provider's limits would not let through."""
    others = [word.turned(-quarter_turns) for word in words]
    upright = page.rotate(90 * quarter_turns, expand=True)
    strips = [_strip(upright, box.turned(-quarter_turns), others) for box in boxes]
    size = _LABEL + max(strip.width for strip in strips) + _GAP, sum(strip.height + 2 * _GAP for strip in strips)
    sheet = Image.new("RGB", size, "white")
    pen, top = ImageDraw.Draw(sheet), 0
    for number, strip in enumerate(strips, 1):
        pen.text(
            (_LABEL - 2 * _GAP, top + _GAP + strip.height / 2), f"{number}:", "blue", ImageFont.load_default(28), "rm"
        )
        sheet.paste(strip, (_LABEL, top + _GAP))
        top += strip.height + 2 * _GAP
        pen.line((0, top, sheet.width, top), "blue")
    return sheet


def _strip(page: Image.Image, box: Box, words: Sequence[Box]) -> Image.Image:
    """It stops short of the words beside it, since a piece of one would be read too."""
    left, top, right, bottom = (at * side for at, side in zip(box, page.size * 2, strict=True))
    along, across = (max(2, share * (bottom - top)) for share in (_ALONG, _ACROSS))
    row = [word for word in words if box.top < word.centre[1] < box.bottom]
    before = [(word.right + box.left) / 2 * page.width for word in row if word.centre[0] < box.left]
    after = [(word.left + box.right) / 2 * page.width for word in row if word.centre[0] > box.right]
    left, right = min(left, max(0, left - along, *before)), max(right, min(page.width, right + along, *after))
    cut = left, max(0, top - across), max(right, min(left + 1, page.width)), min(page.height, bottom + across)
    width, height = max(1, cut[2] - cut[0]), max(1, cut[3] - cut[1])
    scale = min(max(_HEIGHT / height, min(1, 1.5 * _HEIGHT / height)), _WIDEST / width)
    return page.resize((max(1, round(width * scale)), max(1, round(height * scale))), Image.Resampling.LANCZOS, cut)
