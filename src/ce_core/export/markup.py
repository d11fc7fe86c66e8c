"""A scan's pages as hOCR 1.2 or ALTO 4."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from itertools import chain
from pathlib import PurePath
from statistics import median
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ce_core.export.lines import Entry, Line, Sheet, box_around, plain, printable, turned_point
from ce_core.model.box import Box

_CAPABILITIES = "ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_wconf"


def write_hocr(sheets: Sequence[Sheet]) -> bytes:
    name = printable(PurePath(sheets[0].result.source).name)
    root = Element("html", xmlns="http://www.w3.org/1999/xhtml")
    head, body = SubElement(root, "head"), SubElement(root, "body")
    SubElement(head, "title").text = name
    SubElement(head, "meta", {"http-equiv": "Content-Type", "content": "text/html; charset=utf-8"})
    SubElement(head, "meta", name="ocr-system", content=f"consensus-ocr {version('consensus-ocr')}")
    SubElement(head, "meta", name="ocr-capabilities", content=_CAPABILITIES)
    for sheet in sheets:
        image = name.translate(str.maketrans('";', "__"))  # hOCR has no way to escape these
        title = f'image "{image}"; bbox 0 0 {sheet.size[0]} {sheet.size[1]}; ppageno {sheet.result.index}'
        _add_hocr_page(_add(body, "div", "ocr_page", title), sheet)
    # HTML parsers take <span/> for an opening tag, and reject </meta>.
    html = tostring(root, "unicode", short_empty_elements=False).replace("></meta>", "/>")
    return f"<!DOCTYPE html>\n{html}\n".encode()


def _add_hocr_page(page: Element, sheet: Sheet) -> None:
    for lines in sheet.paragraphs:
        title = _bbox(sheet, box_around(chain(*lines)))
        paragraph = _add(_add(page, "div", "ocr_carea", title), "p", "ocr_par", title)
        for entries in lines:
            line = _add(paragraph, "span", "ocr_line", _bbox(sheet, box_around(entries)))
            for entry in entries:
                _add_hocr_word(line, entry, sheet)


def _add_hocr_word(line: Element, entry: Entry, sheet: Sheet) -> None:
    word = entry.word
    confidence = "" if word.confidence is None else f"x_wconf {int(100 * word.confidence)}"
    element = _add(line, "span", "ocrx_word", "; ".join(filter(None, [_bbox(sheet, word.box), confidence])))
    element.tail = " " * entry.is_spaced
    # Many programs take all the text of a word's element, so only doubtful words get alternatives.
    if not (others := [plain(other.text) for other in word.alternatives if other.text and word.doubtful]):
        element.text = entry.text
        return
    choices = SubElement(element, "span", {"class": "alternatives"})
    for tag, text in [("ins", entry.text), *(("del", other) for other in others)]:
        SubElement(choices, tag, {"class": "alt"}).text = text


def _add(parent: Element, tag: str, kind: str, title: str) -> Element:
    element = SubElement(parent, tag, {"class": kind} | ({"title": title} if title else {}))
    element.tail = "\n"
    return element


def _bbox(sheet: Sheet, box: Box | None) -> str:
    return "bbox {} {} {} {}".format(*sheet.pixels(box)) if box else ""


def write_alto(sheets: Sequence[Sheet]) -> bytes:
    root = Element("alto", xmlns="http://www.loc.gov/standards/alto/ns-v4#")
    description, layout = SubElement(root, "Description"), SubElement(root, "Layout")
    SubElement(description, "MeasurementUnit").text = "pixel"
    name = printable(PurePath(sheets[0].result.source).name)
    SubElement(SubElement(description, "sourceImageInformation"), "fileName").text = name
    software = SubElement(SubElement(description, "Processing", ID="ocr"), "processingSoftware")
    SubElement(software, "softwareName").text = "consensus-ocr"
    SubElement(software, "softwareVersion").text = version("consensus-ocr")
    for sheet in sheets:
        _add_alto_page(layout, sheet)
    indent(root, " ")
    written: bytes = tostring(root, "utf-8", xml_declaration=True)
    return written + b"\n"


def _add_alto_page(layout: Element, sheet: Sheet) -> None:
    result, (width, height) = sheet.result, sheet.size
    number = result.index + 1
    facts = {"ID": f"page{number}", "PHYSICAL_IMG_NR": str(number), "PRINTED_IMG_NR": printable(result.label)}
    page = SubElement(
        layout, "Page", facts | _confidence("PC", result.confidence), WIDTH=str(width), HEIGHT=str(height)
    )
    space = SubElement(page, "PrintSpace", _place(sheet, Box(0, 0, 1, 1)))
    for at, lines in enumerate(sheet.paragraphs, 1):
        block = SubElement(space, "TextBlock", _place(sheet, box_around(chain(*lines))), ID=f"page{number}_block{at}")
        for row, line in enumerate(lines, 1):
            _add_alto_line(block, f"page{number}_block{at}_line{row}", line, sheet)


def _add_alto_line(block: Element, id: str, entries: Line, sheet: Sheet) -> None:
    line = SubElement(block, "TextLine", _place(sheet, box := box_around(entries)), ID=id)
    if box:  # kraken skips a line without a baseline, and cuts the line out along its polygon
        line.set("BASELINE", _points(sheet, _baseline(entries, box, sheet.turns_of(entries))))
        corners = (box.left, box.top), (box.right, box.top), (box.right, box.bottom), (box.left, box.bottom)
        SubElement(SubElement(line, "Shape"), "Polygon", POINTS=_points(sheet, corners))
    for entry in entries:
        word = entry.word
        string = SubElement(
            line, "String", _place(sheet, word.box) | _confidence("WC", word.confidence), CONTENT=entry.text
        )
        for other in filter(None, (other.text for other in word.alternatives)):
            SubElement(string, "ALTERNATIVE").text = plain(other)
        if entry.is_spaced and entry is not entries[-1]:
            SubElement(line, "SP")


def _baseline(entries: Line, box: Box, turns: int) -> list[tuple[float, float]]:
    """An estimate: the median of the words' lower edges, from left to right on the upright page."""
    upright = box.turned(-turns)
    level = median(entry.word.box.turned(-turns).bottom for entry in entries if entry.word.box)
    return [turned_point(x, level, turns) for x in (upright.left, upright.right)]


def _points(sheet: Sheet, points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{round(x * sheet.size[0])} {round(y * sheet.size[1])}" for x, y in points)


def _place(sheet: Sheet, box: Box | None) -> dict[str, str]:
    if box is None:
        return {}
    left, top, right, bottom = sheet.pixels(box)
    return {"HPOS": str(left), "VPOS": str(top), "WIDTH": str(right - left), "HEIGHT": str(bottom - top)}


def _confidence(name: str, value: float | None) -> dict[str, str]:
    return {} if value is None else {name: f"{value:.3f}"}
