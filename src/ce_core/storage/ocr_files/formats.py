"""Telling OCR formats apart by their content, and parsing those that are not XML: hOCR, TSV and plain text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from os import PathLike
from pathlib import Path
from xml.etree import ElementTree

from ce_core.model.errors import ConfigurationError, InputError
from ce_core.model.reading import Reading
from ce_core.storage.files import reading_text
from ce_core.storage.ocr_files.xml import Corners, OcrPage, parse_alto, parse_page_xml, rectangle

PLAIN_SUFFIXES = (".txt", ".md")
SUFFIXES = (".hocr", ".html", ".htm", ".xhtml", ".xml", ".alto", ".tsv", *PLAIN_SUFFIXES)

_XML = re.compile(r"(?>\s*<!--.*?-->|\s*<[?!][^>]*>)*+\s*<(?:\w+:)?(?P<root>alto|PcGts)\b", re.S)
_HOCR = re.compile(r"""\s*+<.*?class\s*+=\s*+["']?[\w ]*\bocr_page\b""", re.S)
_TSV = re.compile(r"\s*+(?=[^\n]*\blevel\b)(?=[^\n]*\t)[^\n]*\bpage_num\b", re.I)

_PARAGRAPHS = {"ocr_par", "ocr_carea", "ocrx_block"}
_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
_WORDS = {"ocrx_word", "ocr_word"}
_VOID = {"meta", "br", "img", "link", "hr"}

_COLUMNS = ("level", "left", "top", "width", "height", "conf", "text")


def load_pages(path: str | PathLike[str], *, any_text: bool = False) -> list[Reading]:
    """A file's pages. A file in no OCR format is plain text if its suffix says so, or if `any_text` is set."""
    with reading_text(path) as file:
        start = file.buffer.read(4096).decode("ascii", "ignore").replace("\0", "")
    try:
        if _XML.match(start):  # XML states its own encoding
            return _readings(_parse_xml(ElementTree.parse(path).getroot()))
        with reading_text(path) as file:
            content = file.read()
        if (pages := _parse(content)) is not None:
            return pages
        if not (any_text or Path(path).suffix.lower() in PLAIN_SUFFIXES):
            raise ValueError("it is not hOCR, ALTO, PAGE XML or Tesseract's TSV" if content.strip() else "it is empty")
    except (ValueError, LookupError, ElementTree.ParseError, RecursionError) as error:
        raise InputError(str(path), f"malformed: {error}") from error
    *texts, last = content.split("\f")  # most tools end the last page with a form feed too
    return [Reading(text.rstrip("\n")) for text in (texts if texts and not last.strip() else [*texts, last])]


def page_in(text: str, index: int | None = None) -> Reading:
    """Plain text as it is. For text in an OCR format, its only page, or else the page at `index`."""
    if not isinstance(text, str):
        raise ConfigurationError(f"the text to verify must be a string, not a {type(text).__name__}")
    try:
        pages = _parse(text.removeprefix("\ufeff"))
    except (ValueError, LookupError, ElementTree.ParseError, RecursionError) as error:
        raise InputError("the text", f"malformed: {error}") from error
    if pages is None:
        return Reading(text)
    if len(pages) > 1 and (index is None or index >= len(pages)):
        raise InputError("the text", f"it has {len(pages)} pages; give the one to verify")
    return pages[index if index and len(pages) > 1 else 0]


def _parse(content: str) -> list[Reading] | None:
    if _XML.match(content):
        return _readings(_parse_xml(ElementTree.fromstring(content.lstrip())))
    if "ocr_page" in content and _HOCR.match(content):
        return _readings(parse_hocr(content))
    return _readings(parse_tsv(content)) if _TSV.match(content) else None


def _parse_xml(root: ElementTree.Element) -> Iterable[OcrPage]:
    return parse_alto(root) if root.tag.endswith("alto") else parse_page_xml(root)


def _readings(pages: Iterable[OcrPage]) -> list[Reading]:
    if not (readings := [page.reading() for page in pages]):
        raise ValueError("it holds no page")
    return readings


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
        """The text without rejected alternatives, which hOCR puts in `del` and Tesseract in nested `ocrx_cinfo`."""
        if self.tag == "del" or ("ocrx_cinfo" in self.classes and not self.numbers("x_bboxes") and self.elements):
            return ""
        return "".join(child if isinstance(child, str) else child.text for child in self.children)


class _Tree(HTMLParser):
    """hOCR is HTML, and need not be well-formed XML. `open` holds the elements that are not closed yet."""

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
            width, height = (_bbox(element) or [(0, 0)])[-1]
            page = OcrPage(width, height)
            _add_hocr(element, page)
            yield page


def _add_hocr(element: _Element, page: OcrPage) -> None:
    if element.classes & _PARAGRAPHS:
        page.new_paragraph()
    if element.classes & _LINES:
        page.new_line()
    confidence = next((percent / 100 for percent in element.numbers("x_wconf")), None)
    if element.classes & _WORDS:
        is_by_letter = any("ocrx_cinfo" in part.classes for part in element.elements)
        page.add("".join(element.text.split()) if is_by_letter else element.text, _bbox(element), confidence)
    elif any(part.classes & (_WORDS | _LINES) for part in element.descendants()):
        for child in element.elements:
            _add_hocr(child, page)
    else:
        page.add(element.text, _bbox(element) if element.classes & _LINES else None, confidence)


def _bbox(element: _Element) -> Corners:
    numbers = element.numbers("bbox")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def parse_tsv(table: str) -> Iterator[OcrPage]:
    """Tesseract's TSV has a row for each page, block, paragraph, line and word: levels 1 to 5. Nothing is quoted."""
    first, *lines = (line.split("\t") for line in re.split(r"\r\n?|\n", table.lstrip()))
    header = [name.strip().lower() for name in first]
    if missing := [name for name in _COLUMNS if name not in header]:
        raise ValueError(f"it has no column {missing[0]}")
    pages: list[OcrPage] = []
    for number, cells in enumerate(lines, 2):
        if not "".join(cells).strip() or cells == first:
            continue
        row = dict(zip(header, cells, strict=False))
        try:
            level, left, top, width, height, percent = (float(row[name]) for name in _COLUMNS[:-1])
        except (KeyError, ValueError):
            raise ValueError(f"line {number} is cut short, or has no number where one belongs") from None
        if level == 1:
            pages.append(OcrPage(width, height))
        elif not pages:
            raise ValueError(f"line {number} comes before the row of any page")
        elif level == 3:
            pages[-1].new_paragraph()
        elif level == 4:
            pages[-1].new_line()
        elif level == 5:
            pages[-1].add(row.get("text", ""), rectangle(left, top, width, height), percent / 100)
    return iter(pages)
