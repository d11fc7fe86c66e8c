"""The pages of an image file."""

import threading
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from ce_core.model.errors import needs_extra
from ce_core.pages.image import PageImage
from ce_core.pages.kinds import Kind
from ce_core.pages.limits import Limits

_SUBFILE_TYPE = 254
_THUMBNAIL_OR_MASK = 0b101


class RasterPages:
    """Each frame of a TIFF is a page. In other formats further frames are previews or animation."""

    def __init__(self, image: Image.Image, frames: list[int], limits: Limits) -> None:
        self._image, self._frames, self._limits = image, frames, limits
        self._lock = threading.Lock()

    @classmethod
    def open(cls, file: BinaryIO, kind: Kind, limits: Limits) -> "RasterPages":
        if kind is Kind.HEIF:
            with needs_extra("heif"):
                from pillow_heif import register_heif_opener
            register_heif_opener()
        try:
            image = Image.open(file, formats=[kind.name])
        except UnidentifiedImageError:
            raise ValueError(f"the {kind.name} file is damaged or truncated") from None
        return cls(image, _tiff_pages(image) if kind is Kind.TIFF else [image.tell()], limits)

    def __len__(self) -> int:
        return len(self._frames)

    def label(self, index: int) -> str | None:
        return None

    def render(self, index: int, *, text_layer: bool) -> PageImage:
        with self._lock:
            self._image.seek(self._frames[index])
            self._limits.check_pixels(*self._image.size)
            return PageImage(self._image, limits=self._limits)

    def close(self) -> None:
        """The file is its opener's to close."""


def _tiff_pages(image: Image.Image) -> list[int]:
    frames = []
    for frame in range(getattr(image, "n_frames", 1)):
        image.seek(frame)
        if not image.getexif().get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK:
            frames.append(frame)
    return frames or [0]
