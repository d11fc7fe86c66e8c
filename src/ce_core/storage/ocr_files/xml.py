"""The two XML formats for OCR, ALTO and PAGE, and the page that every format's parser builds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from xml.etree.ElementTree import Element

from rapidfuzz.distance import Indel

from ce_core.model.box import Box, Placed
from ce_core.model.reading import Reading, Span
from ce_core.model.text import UNSPACED, storable

Corners = list[tuple[float, float]]

_PLACE = ("HPOS", "VPOS", "WIDTH", "HEIGHT")
_HYPHENS = ("-", "‐", "‑", "¬", "⸗", "\N{SOFT HYPHEN}")


@dataclass
class OcrPage:
    """A page that is built word by word. Its size is in the file's own units; without a size, words get no boxes."""

    width: float = 0
    height: float = 0
    _text: str = ""
    _gap: str = ""
    _boxes: list[Placed] = field(default_factory=list)
    _probabilities: list[Span] = field(default_factory=list)

    def new_paragraph(self) -> None:
        self._gap = "\n\n"

    def new_line(self) -> None:
        self._gap = "\n\n" if self._gap == "\n\n" else "\n"

    def new_word(self) -> None:
        self._gap = self._gap or " "

    def add(
        self, word: str, corners: Corners | None = None, confidence: float | None = None, *, attached: bool = False
    ) -> None:
        """Append text. If `attached`, no blank goes before it but one that the text or `new_word` asks for.

        A `confidence` outside 0 to 1 is a file's way to say that it has none.
        """
        if attached and word[:1].isspace():
            self.new_word()
        ends_in_blank = attached and word[-1:].isspace()
        if not (word := " ".join(storable(word).split())):
            return
        is_unspaced = UNSPACED.match(word) and UNSPACED.match(self._text[-1:])
        if self._text:
            self._text += self._gap or ("" if attached or is_unspaced else " ")
        start, self._text, self._gap = len(self._text), self._text + word, " " * ends_in_blank
        if corners and self.width > 0 and self.height > 0 and all(map(math.isfinite, sum(corners, ()))):
            box = Box.around((x / self.width, y / self.height) for x, y in corners)
            self._boxes += [Placed(start, len(self._text), box)] if box.area else []
        if confidence is not None and 0 <= confidence <= 1:
            self._probabilities.append(Span(start, len(self._text), round(confidence, 3)))

    def reading(self) -> Reading:
        return Reading(self._text, probabilities=tuple(self._probabilities), boxes=tuple(self._boxes))


def rectangle(left: float, top: float, width: float, height: float) -> Corners:
    return [(left, top), (left + width, top + height)]


def parse_alto(root: Element) -> Iterator[OcrPage]:
    """ALTO of any version. A page that marks no blank with `SP` is taken to have one after each word."""
    order = {each.get("REF", ""): at for at, each in enumerate(root.iterfind("{*}ReadingOrder//{*}ElementRef"))}
    for element in root.iterfind(".//{*}Page"):
        page = OcrPage(float(element.get("WIDTH", 0)), float(element.get("HEIGHT", 0)))
        marks_blanks = element.find(".//{*}SP") is not None
        element[:] = sorted(element, key=lambda area: _name(area) == "BottomMargin")  # the schema puts footers first
        for block in _in_reading_order(element, {"TextBlock"}, order):
            page.new_paragraph()
            for line in block.iterfind("{*}TextLine"):
                page.new_line()
                _add_alto_line(page, line, marks_blanks)
        yield page


def _add_alto_line(page: OcrPage, line: Element, marks_blanks: bool) -> None:
    word = ""
    for part in line:
        if _name(part) == "String":
            word = part.get("CONTENT", "")
            place = [float(part.attrib[name]) for name in _PLACE if name in part.attrib]
            corners = rectangle(*place) if len(place) == len(_PLACE) else None
            page.add(word, corners, float(part.get("WC", -1)), attached=marks_blanks)
        elif _name(part) == "SP":
            page.new_word()
        elif _name(part) == "HYP" and not word.rstrip().endswith(_HYPHENS):  # some programs write the hyphen in both
            page.add("-", attached=True)


def _in_reading_order(page: Element, kinds: set[str], order: dict[str, int]) -> list[Element]:
    """The page's regions of these kinds, sorted by `order`, which gives the rank of each listed id.

    A region that is not listed takes the rank of the region around it, as a table's cells do. The rest come last.
    """

    def ranked(parent: Element, rank: int) -> Iterator[tuple[int, Element]]:
        for child in sorted(parent, key=_place_in_table):
            own = order.get(child.get("id") or child.get("ID", ""), rank)
            if _name(child) in kinds:
                yield own, child
            if _name(child) != "TextLine":
                yield from ranked(child, own)

    return [region for _, region in sorted(ranked(page, len(order)), key=lambda pair: pair[0])]


def _place_in_table(region: Element) -> tuple[int, int]:
    """A cell's row and column, as the PAGE schema or Transkribus states them. Zeros for any other element."""
    if (role := region.find("{*}Roles/{*}TableCellRole")) is not None:
        return int(role.get("rowIndex", 0)), int(role.get("columnIndex", 0))
    return int(region.get("row", 0)), int(region.get("col", 0))


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def parse_page_xml(root: Element) -> Iterator[OcrPage]:
    for element in root.iterfind("{*}Page"):
        page = OcrPage(float(element.get("imageWidth", 0)), float(element.get("imageHeight", 0)))
        listed = dict.fromkeys(region for group in element.iterfind("{*}ReadingOrder") for region in _by_index(group))
        order = {region: at for at, region in enumerate(listed)}
        for region in _in_reading_order(element, {"TextRegion", "TableCell"}, order):
            page.new_paragraph()
            for line in region.iterfind("{*}TextLine"):
                page.new_line()
                _add_page_line(page, line)
            if not any(_transcript(part)[0] for child in region for part in child.iter()):  # else it only repeats them
                for text in _transcript(region)[0].splitlines():
                    page.new_line()
                    page.add(text)
        yield page


def _add_page_line(page: OcrPage, line: Element) -> None:
    """The line's own text wins over its words, which editors leave stale. A word that still fits gives its box."""
    text, confidence = _transcript(line)
    words = [word for word in line.iterfind("{*}Word") if _transcript(word)[0].strip()]
    spellings = [_transcript(word)[0].strip() for word in words]
    text = " ".join((text.strip() or " ".join(spellings)).split())
    matches = Indel.opcodes(" ".join(spellings), text).as_matching_blocks()
    starts = accumulate((len(spelling) + 1 for spelling in spellings), initial=0)
    pieces, end = [], 0  # each piece is a stretch of the text, with its corners and confidence
    for word, spelling, start in zip(words, spellings, starts, strict=False):
        for match in matches:
            if match.a <= start and start + len(spelling) <= match.a + match.size:
                at = start - match.a + match.b
                pieces.append((text[end:at], _corners(line), confidence))
                pieces.append((spelling, _corners(word), _transcript(word)[1]))
                end = at + len(spelling)
    for piece in [*pieces, (text[end:], _corners(line), confidence)]:
        page.add(*piece, attached=True)


def _by_index(group: Element) -> list[str]:
    """The ids of the regions in a group of the reading order, and in the groups within it."""
    members = sorted(group, key=lambda member: int(member.get("index", 0)))
    return [id for member in members for id in (member.get("regionRef", ""), *_by_index(member)) if id]


def _transcript(element: Element) -> tuple[str, float | None]:
    """An element's text and confidence. Of several transcripts, the one with the lowest index is the main one."""
    found = min(element.iterfind("{*}TextEquiv"), key=lambda each: int(each.get("index", 0)), default=None)
    return ("", None) if found is None else (found.findtext("{*}Unicode", ""), float(found.get("conf", -1)))


def _corners(element: Element) -> Corners:
    """An element's outline. The schema of 2010 has an element for each point, and later schemas have one list."""
    listed = [
        point.split(",") for coords in element.iterfind("{*}Coords") for point in coords.get("points", "").split()
    ]
    single = [[point.attrib["x"], point.attrib["y"]] for point in element.iterfind("{*}Coords/{*}Point")]
    return [(float(x), float(y)) for x, y in listed + single]
