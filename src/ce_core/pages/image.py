"""One page, as every reader gets it."""

import base64
import hashlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from PIL import Image

from ce_core.model.box import Placed
from ce_core.pages import encoding
from ce_core.pages.ink import Ink, measure_ink
from ce_core.pages.limits import DEFAULT_LIMITS, Limits
from ce_core.pages.normalise import normalise
from ce_core.pages.origin import Origin

T = TypeVar("T")


class PageImage:
    """A normalised page. Whatever derives from it is computed on first use, once, from any thread.

    Attributes:
        text_layer: A PDF page's own text, if it was asked for and there is any.
        text_boxes: Where the words of `text_layer` stand.
        origin: The file and page that it was rendered from; None for one made from bare pixels.
    """

    mime_type = encoding.MIME_TYPE

    def __init__(self, pixels: Image.Image, *, limits: Limits = DEFAULT_LIMITS, text_layer: str | None = None) -> None:
        self._page = normalise(pixels)  # a grey page stays grey here, which is a third of the work
        self.text_layer = text_layer
        self.text_boxes: tuple[Placed, ...] = ()
        self.origin: Origin | None = None
        self._limits = limits
        self._derived: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, run only for the first caller with this key. Readers share work on a page this way."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._derived:
                self._derived[key] = compute()
            return cast(T, self._derived[key])

    @property
    def pixels(self) -> Image.Image:
        """The page in RGB, turned as its file says and without transparency."""
        return self._page if self._page.mode == "RGB" else self.once("pixels", lambda: self._page.convert("RGB"))

    def turned(self, quarter_turns: int) -> "PageImage":
        """The page after so many turns anticlockwise."""
        turned = self.once(
            ("turned", quarter_turns),
            lambda: PageImage(self._page.rotate(90 * quarter_turns, expand=True), limits=self._limits),
        )
        turned.origin, turned.text_layer = self.origin, self.text_layer
        return turned

    @property
    def data(self) -> bytes:
        """The page as a `mime_type` file, within the limits for providers."""
        return self.once("data", lambda: encoding.encode(self._page, self._limits))

    @property
    def base64(self) -> str:
        """`data` in base64."""
        return self.once("base64", lambda: base64.b64encode(self.data).decode("ascii"))

    @property
    def digest(self) -> str:
        """A hash of all that a reader can see of the page: its pixels, and the limits that shape `data`."""
        return self.once("digest", self._hash)

    @property
    def is_blank(self) -> bool:
        """Whether the page has no ink."""
        return self._ink.is_blank

    @property
    def text_capacity(self) -> int:
        """A generous bound on the characters that the page's ink could hold."""
        return self._ink.text_capacity

    @property
    def _ink(self) -> Ink:
        return self.once("ink", lambda: measure_ink(self._page))

    def _hash(self) -> str:
        shape = self._page.size, self._limits.max_image_edge, self._limits.max_image_bytes
        digest = hashlib.sha256(repr(shape).encode())
        digest.update(self._page.tobytes())
        return digest.hexdigest()
