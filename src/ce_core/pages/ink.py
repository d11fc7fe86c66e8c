"""How much of a page is ink, measured before any reader is paid to look at it."""

import math

import numpy as np
from PIL import Image

_MEASURED_PIXELS = 1_000_000
_TILE = 8
_FAINTEST_INK = 24
_NOISE_MARGIN = 2.5


def inked_tiles(pixels: Image.Image) -> int:
    """Count the small tiles of the page that hold a sharp mark."""
    factor = max(1, round(math.sqrt(pixels.width * pixels.height / _MEASURED_PIXELS)))
    grey = np.asarray(pixels.reduce(factor).convert("L"))
    grey = np.pad(grey, [(0, -side % _TILE) for side in grey.shape], mode="edge")
    rows = grey.reshape(-1, _TILE, grey.shape[1])
    high = rows.max(axis=1).reshape(len(rows), -1, _TILE).max(axis=2)
    low = rows.min(axis=1).reshape(len(rows), -1, _TILE).min(axis=2)
    return int(np.count_nonzero(high - low >= _FAINTEST_INK))
