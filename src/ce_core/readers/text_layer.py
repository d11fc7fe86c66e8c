"""A PDF's own text, as one more reading."""

from ce_core.model.reading import Reading
from ce_core.pages.image import PageImage


class TextLayer:
    name = "text_layer"
    identity = None  # pages that look alike may have different layers
    local = True

    def read(self, image: PageImage, prompt: str) -> Reading:
        return Reading(image.text_layer or "")
