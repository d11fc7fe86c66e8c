"""hOCR 1.2."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import chain
from pathlib import PurePath
from xml.etree.ElementTree import Element, SubElement, tostring

from ce_core.export.lines import Entry, Sheet, box_around, plain, printable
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
        _add_page(_add(body, "div", "ocr_page", title), sheet)
    return f"<!DOCTYPE html>\n{tostring(root, 'unicode', short_empty_elements=False)}\n".replace(
        "></meta>", "/>"
    ).encode()


def _add_page(page: Element, sheet: Sheet) -> None:
    for lines in sheet.paragraphs:
        title = _bbox(sheet, box_around(chain(*lines)))
        paragraph = _add(_add(page, "div", "ocr_carea", title), "p", "ocr_par", title)
        for entries in lines:
            line = _add(paragraph, "span", "ocr_line", _bbox(sheet, box_around(entries)))
            for entry in entries:
                _add_word(line, entry, sheet)


def _add_word(line: Element, entry: Entry, sheet: Sheet) -> None:
    word = entry.word
    confidence = "" if word.confidence is None else f"x_wconf {int(100 * word.confidence)}"
    element = _add(line, "span", "ocrx_word", "; ".join(filter(None, [_bbox(sheet, word.box), confidence])))
    element.tail = " " * entry.is_spaced
    # Many programs take all the text of a word's element, so alternatives are given only where they matter.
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
