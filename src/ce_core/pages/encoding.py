"""A page as the bytes that a provider accepts."""

import io
import math
from itertools import pairwise

import numpy as np
from PIL import Image

from ce_core.pages.limits import Limits

MIME_TYPE = "image/jpeg"
_QUALITY = 90
_SHRINK = 0.8
_LONG_PAGE = 4  # height over width
_DIVIDER = 24


def encode(page: Image.Image, limits: Limits) -> bytes:
    """Encode as JPEG, which every provider takes, shrinking until both the edge and the byte limit hold."""
    if page.height > max(_LONG_PAGE * page.width, 2 * limits.max_image_edge):
        page = _in_columns(page)
    edge = min(limits.max_image_edge, max(page.size))
    while True:
        buffer = io.BytesIO()
        _fit(page, edge).save(buffer, "JPEG", quality=_QUALITY)
        if buffer.tell() <= limits.max_image_bytes or edge == 1:
            return buffer.getvalue()
        edge = max(1, int(edge * _SHRINK))


def _fit(page: Image.Image, edge: int) -> Image.Image:
    scale = edge / max(page.size)
    size = max(1, round(page.width * scale)), max(1, round(page.height * scale))
    return page.resize(size, Image.Resampling.HAMMING) if scale < 1 else page


def _in_columns(page: Image.Image) -> Image.Image:
    """Cut a till roll or a long screenshot between its lines and set it in columns: shrunk whole, it is illegible."""
    count = round(math.sqrt(page.height / (page.width + _DIVIDER)))
    busy = np.ptp(np.asarray(page.convert("L")), axis=1)
    share = page.height // count
    reach = share // 10
    cuts = [at - reach + int(busy[at - reach : at + reach + 1].argmin()) for at in range(share, share * count, share)]
    spans = list(pairwise([0, *cuts, page.height]))
    size = count * (page.width + _DIVIDER) - _DIVIDER, max(bottom - top for top, bottom in spans)
    sheet = Image.new(page.mode, size, "grey")
    for column, (top, bottom) in enumerate(spans):
        sheet.paste(page.crop((0, top, page.width, bottom)), (column * (page.width + _DIVIDER), 0))
    return sheet
