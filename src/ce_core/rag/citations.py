"""Showing a retrieved chunk on its page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image, ImageChops, ImageDraw

from ce_core.model.errors import ConfigurationError
from ce_core.pages.source import Source, reopen_source
from ce_core.rag import metadata as keys
from ce_core.rag.places import parse_boxes
from ce_core.rag.sources import Root

_MARKER, _OUTLINE = (255, 236, 110), (214, 120, 0)


def highlight(
    metadata: Mapping[str, Any],
    source: Source | None = None,
    *,
    root: Root = None,
    page: int | None = None,
    password: str | None = None,
) -> Image.Image:
    """The image of a chunk's page, with the chunk marked.

    Args:
        metadata: The chunk's, as any store gives it back.
        source: The scan, if it is not at the path that `metadata["source"]` names.
        root: The folder that was given as `root` when the scan was read.
        page: For a chunk that runs over several pages, the index of the one to show; by default its first.
    """
    if (boxes := parse_boxes(metadata.get(keys.BOXES))) is None:
        is_absent = not metadata.get(keys.BOXES)
        cause = (
            "it has none; read its scan with locate=True" if is_absent else "they are damaged, or from a later release"
        )
        raise ConfigurationError(f"this chunk's {keys.BOXES} can't be shown: {cause}")
    index = boxes[0][0] if page is None else page
    if not (on_the_page := [box for at, box in boxes if at == index]):
        raise ConfigurationError(f"this chunk is not on the page with index {index}")
    scan = _scan_of(metadata, root) if source is None else source
    with reopen_source(scan, metadata.get("total_pages"), password=password) as document:
        image = document.render(index).pixels

    marks, pen_width = Image.new("RGB", image.size, "white"), max(1, max(image.size) // 900)
    corners = [[at * side for at, side in zip(box, image.size * 2, strict=True)] for box in on_the_page]
    for rectangle in corners:
        ImageDraw.Draw(marks).rectangle(rectangle, _MARKER)
    marked = ImageChops.multiply(image, marks)
    for rectangle in corners:  # a marker alone would not show on dark paper
        ImageDraw.Draw(marked).rectangle(rectangle, outline=_OUTLINE, width=pen_width)
    return marked


def _scan_of(metadata: Mapping[str, Any], root: Root) -> Path:
    name = metadata.get("source")
    if not isinstance(name, str) or name.startswith("sha256:"):
        raise ConfigurationError("this chunk was not read from a path; give its scan as source")
    folder = Path(root or "")
    return (folder.parent if folder.is_file() else folder) / name
