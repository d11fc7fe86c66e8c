"""The regions as one image: numbered strips, one under another."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from ce_core.model.box import Box

# In pixels.
_HEIGHT, _WIDEST = 56, 1400
_LABEL, _GAP = 70, 10
_MARGIN = 0.2  # in line heights; more would show a piece of the next word, which would be read too


def numbered_crops(page: Image.Image, boxes: Sequence[Box], quarter_turns: int) -> Image.Image:
    """They are cut from the page at its full resolution, which a provider's limits would not let through."""
    upright = page.rotate(90 * quarter_turns, expand=True)
    strips = [_strip(upright, box.turned(-quarter_turns)) for box in boxes]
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


def _strip(page: Image.Image, box: Box) -> Image.Image:
    left, top, right, bottom = (at * side for at, side in zip(box, page.size * 2, strict=True))
    margin = max(2, _MARGIN * (bottom - top))
    cut = (
        max(0, left - margin),
        max(0, top - margin),
        min(page.width, right + margin),
        min(page.height, bottom + margin),
    )
    width, height = cut[2] - cut[0], cut[3] - cut[1]
    scale = min(max(_HEIGHT / height, min(1, 1.5 * _HEIGHT / height)), _WIDEST / width)
    return page.resize((max(1, round(width * scale)), max(1, round(height * scale))), Image.Resampling.LANCZOS, cut)
