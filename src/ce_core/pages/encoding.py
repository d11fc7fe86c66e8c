"""A page as the bytes that a provider accepts."""

import io

from PIL import Image

from ce_core.pages.limits import Limits

MIME_TYPE = "image/jpeg"
_QUALITY = 90
_SHRINK = 0.8


def encode(pixels: Image.Image, limits: Limits) -> bytes:
    """Encode as JPEG, which every provider takes, shrinking until both the edge and the byte limit hold."""
    edge = min(limits.max_image_edge, max(pixels.size))
    while True:
        buffer = io.BytesIO()
        _fit(pixels, edge).save(buffer, "JPEG", quality=_QUALITY)
        if buffer.tell() <= limits.max_image_bytes or edge == 1:
            return buffer.getvalue()
        edge = max(1, int(edge * _SHRINK))


def _fit(pixels: Image.Image, edge: int) -> Image.Image:
    scale = edge / max(pixels.size)
    if scale >= 1:
        return pixels
    size = max(1, round(pixels.width * scale)), max(1, round(pixels.height * scale))
    return pixels.resize(size, Image.Resampling.HAMMING)
