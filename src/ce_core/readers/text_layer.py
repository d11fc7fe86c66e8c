"""A PDF's own text, as one more reading."""

from collections.abc import Collection

from ce_core.model.reading import Reading
from ce_core.pages.image import PageImage


class TextLayer:
    name = "text_layer"
    identity = None  # pages that look alike may have different layers
    kind = "stored"
    local = True

    def has_page(self, image: PageImage) -> bool:
        return bool((image.text_layer or "").strip())

    def read(self, image: PageImage, prompt: str) -> Reading:
        return Reading(image.text_layer or "", boxes=image.text_boxes)


def is_layer_alone(readers: Collection[str]) -> bool:
    """Whether these readers are those of a page that `trust_text` took. Such a page says nothing about a panel."""
    return set(readers) == {TextLayer.name}
