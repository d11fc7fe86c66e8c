"""PAGE XML, which has a file for each page."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ce_core.storage.ocr_files.page import Corners, OcrPage


def parse_page_xml(root: Element) -> Iterator[OcrPage]:
    for element in root.iterfind("{*}Page"):
        page = OcrPage(float(element.get("imageWidth", 0)), float(element.get("imageHeight", 0)))
        listed = [_by_index(group) for group in element.iterfind("{*}ReadingOrder")]
        order = {region: at for at, region in enumerate(region for group in listed for region in group)}
        regions = element.findall(".//{*}TextRegion") + element.findall(".//{*}TableCell")
        for region in sorted(regions, key=lambda region: order.get(region.get("id", ""), len(order))):
            page.new_paragraph()
            lines = region.findall("{*}TextLine")
            for line in lines:
                page.new_line()
                words = [word for word in line.iterfind("{*}Word") if _transcript(word)[0]]
                for part in words or [line]:
                    text, confidence = _transcript(part)
                    page.add(text, _corners(part), confidence)
            if not any(_transcript(part)[0] for line in lines for part in line.iter()):
                for text in _transcript(region)[0].splitlines():
                    page.new_line()
                    page.add(text)
        yield page


def _by_index(group: Element) -> list[str]:
    """The ids of the regions in a group of the reading order, and in the groups within it."""
    members = sorted(group, key=lambda member: int(member.get("index", 0)))
    return [id for member in members for id in (member.get("regionRef", ""), *_by_index(member)) if id]


def _transcript(element: Element) -> tuple[str, float | None]:
    """Of several, the one with the lowest index is the main one."""
    found = min(element.iterfind("{*}TextEquiv"), key=lambda each: int(each.get("index", 0)), default=None)
    return ("", None) if found is None else (found.findtext("{*}Unicode", ""), float(found.get("conf", -1)))


def _corners(element: Element) -> Corners:
    """The schema of 2010 has an element for each point, and later ones a list."""
    listed = [
        point.split(",") for coords in element.iterfind("{*}Coords") for point in coords.get("points", "").split()
    ]
    single = [[point.attrib["x"], point.attrib["y"]] for point in element.iterfind("{*}Coords/{*}Point")]
    return [(float(x), float(y)) for x, y in listed + single]
