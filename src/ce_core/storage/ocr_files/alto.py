"""ALTO, in any of its versions."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ce_core.storage.ocr_files.page import OcrPage, rectangle

_PLACE = ("HPOS", "VPOS", "WIDTH", "HEIGHT")


def parse_alto(root: Element) -> Iterator[OcrPage]:
    for element in root.iterfind(".//{*}Page"):
        page = OcrPage(float(element.get("WIDTH", 0)), float(element.get("HEIGHT", 0)))
        for block in element.iterfind(".//{*}TextBlock"):
            page.new_paragraph()
            for line in block.iterfind("{*}TextLine"):
                page.new_line()
                for word in line.iterfind("{*}String"):
                    place = [float(word.attrib[name]) for name in _PLACE if name in word.attrib]
                    corners = rectangle(*place) if len(place) == len(_PLACE) else None
                    page.add(word.get("CONTENT", ""), corners, float(word.get("WC", -1)))
                if line.find("{*}HYP") is not None:
                    page.add("-", attached=True)
        yield page
