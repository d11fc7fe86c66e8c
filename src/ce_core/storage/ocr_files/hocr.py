"""hOCR, which is HTML and need not be well-formed XML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

from ce_core.storage.ocr_files.page import Corners, OcrPage

_PARAGRAPHS = {"ocr_par", "ocr_carea", "ocrx_block"}
_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
_WORDS = {"ocrx_word", "ocr_word"}
_VOID = {"meta", "br", "img", "link", "hr"}


@dataclass
class _Element:
    tag: str
    classes: set[str] = field(default_factory=set)
    title: str = ""
    children: "list[_Element | str]" = field(default_factory=list)

    def numbers(self, name: str) -> list[float]:
        found = re.search(rf"(?:^|;)\s*{name}\s+([^;]*)", self.title)
        return [float(number) for number in found[1].split()] if found else []

    @property
    def elements(self) -> "list[_Element]":
        return [child for child in self.children if isinstance(child, _Element)]

    def descendants(self) -> "Iterator[_Element]":
        for child in self.elements:
            yield child
            yield from child.descendants()

    @property
    def text(self) -> str:
        """Without the alternatives that lost, which hOCR marks as deleted, and Tesseract as choices."""
        if self.tag == "del" or ("ocrx_cinfo" in self.classes and not self.numbers("x_bboxes") and self.elements):
            return ""
        return "".join(child if isinstance(child, str) else child.text for child in self.children)


class _Tree(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [_Element("")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        element = _Element(tag, set((given.get("class") or "").split()), given.get("title") or "")
        self.open[-1].children.append(element)
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        if depths := [depth for depth, element in enumerate(self.open) if element.tag == tag]:
            del self.open[depths[-1] :]

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)


def parse_hocr(markup: str) -> Iterator[OcrPage]:
    tree = _Tree()
    tree.feed(markup)
    if any("ocr_page" in element.classes for element in tree.open):
        raise ValueError("it ends in the middle of a page")
    for element in tree.open[0].descendants():
        if "ocr_page" in element.classes:
            width, height = (_corners(element) or [(0, 0)])[-1]
            page = OcrPage(width, height)
            _add(element, page)
            yield page


def _add(element: _Element, page: OcrPage) -> None:
    if element.classes & _PARAGRAPHS:
        page.new_paragraph()
    if element.classes & _LINES:
        page.new_line()
    confidence = next((percent / 100 for percent in element.numbers("x_wconf")), None)
    if element.classes & _WORDS:
        is_by_letter = any("ocrx_cinfo" in part.classes for part in element.elements)
        page.add("".join(element.text.split()) if is_by_letter else element.text, _corners(element), confidence)
    elif any(part.classes & (_WORDS | _LINES) for part in element.descendants()):
        for child in element.elements:
            _add(child, page)
    else:
        page.add(element.text, _corners(element) if element.classes & _LINES else None, confidence)


def _corners(element: _Element) -> Corners:
    numbers = element.numbers("bbox")
    return list(zip(numbers[::2], numbers[1::2], strict=True))
