"""The pages of an image file."""

import threading
from itertools import islice
from typing import BinaryIO

from PIL import Image, ImageSequence

from ce_core.model.errors import needs_extra
from ce_core.pages.formats import FileFormat
from ce_core.pages.image import PageImage
from ce_core.pages.limits import Limits, check_pixels
from ce_core.pages.normalise import load
from ce_core.pages.origin import Frame

_SUBFILE_TYPE = 254
_THUMBNAIL_OR_MASK = 0b101


class RasterPages:
    """Each frame of a TIFF or HEIF file is a page. In other formats further frames are previews or animation."""

    def __init__(self, image: Image.Image, frames: list[int], limits: Limits) -> None:
        self._image, self._frames, self._limits = image, frames, limits
        self._lock = threading.Lock()
        self._orientations: dict[int, int | None] = {}  # a TIFF's frame tells its own only once

    @classmethod
    def open(cls, file: BinaryIO, format: FileFormat, limits: Limits) -> "RasterPages":
        if format is FileFormat.HEIF:
            with needs_extra("heif"):
                from pillow_heif import register_heif_opener
            register_heif_opener()
        try:
            image = Image.open(file, formats=[format.name])
            frames = _page_frames(image, limits) if format in (FileFormat.TIFF, FileFormat.HEIF) else [0]
        except Image.DecompressionBombError as error:
            raise ValueError(f"it has too many pixels: {error}") from None
        except (OSError, SyntaxError, TypeError, ValueError):  # each of Pillow's plug-ins has its own way
            raise ValueError(f"the {format.name} file is damaged or truncated") from None
        return cls(image, frames, limits)

    def __len__(self) -> int:
        return len(self._frames)

    def label(self, index: int) -> str | None:
        return None

    def render(self, index: int, *, text_layer: bool) -> tuple[PageImage, Frame]:
        with self._lock:
            self._image.seek(self._frames[index])
            check_pixels(self._image.size, self._limits)
            try:
                orientation = self._orientations.setdefault(index, load(self._image))
            except (OSError, SyntaxError, EOFError) as error:
                raise ValueError(f"the image is damaged or truncated ({error})") from None
            return PageImage(self._image, limits=self._limits), Frame.of_image(orientation)

    def close(self) -> None:
        """The file is its opener's to close."""


def _page_frames(image: Image.Image, limits: Limits) -> list[int]:
    pages = (
        frame.tell()
        for frame in ImageSequence.Iterator(image)
        if not getattr(frame, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK
    )
    return list(islice(pages, limits.max_pages + 1)) or [0]  # one more is enough to refuse the file
