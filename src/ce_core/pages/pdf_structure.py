"""What a PDF shows of its structure beyond one page's print: its tags, and the size of its body text.

The caller holds the lock on PDFium.
"""

import ctypes
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ce_core.model.blocks import BlockKind, Tag
from ce_core.pages.visibility import address

# The standard structure types of ISO 32000 that are blocks. PDFium applies the file's role map.
_KINDS: dict[str, BlockKind] = {
    **dict.fromkeys(("Title", "H", "H1", "H2", "H3", "H4", "H5", "H6"), "heading"),
    "P": "paragraph",
    "TOCI": "paragraph",
    "LI": "item",
    "Table": "table",
    "Code": "code",
    "Caption": "caption",
    "Note": "footnote",
    "Formula": "formula",
    "Figure": "figure",
}
_INLINE = ("code", "formula", "figure")  # these may also stand within a line of text
_DEEPEST = 40  # levels of the tree; a damaged one may be a circle
_SAMPLED_PAGES, _SAMPLED_CHARACTERS = 5, 100
_FEWEST_CHARACTERS = 1000  # a shorter text may be all titles


def tags_of(page: pdfium.PdfPage) -> dict[int, Tag]:
    """The tag of each of a page's text objects, by the object's address. Empty if the page is not tagged."""
    if not (tree := pdfium_c.FPDF_StructTree_GetForPage(page)):
        return {}
    try:
        numbers, children = count(1), range(pdfium_c.FPDF_StructTree_CountChildren(tree))
        roots = filter(None, (pdfium_c.FPDF_StructTree_GetChildAtIndex(tree, at) for at in children))
        tags = {content: tag for root in roots for content, tag in _tagged(root, None, numbers, 0)}
    finally:
        pdfium_c.FPDF_StructTree_Close(tree)
    texts = page.get_objects([pdfium_c.FPDF_PAGEOBJ_TEXT]) if tags else ()
    contents = {address(text.raw): pdfium_c.FPDFPageObj_GetMarkedContentID(text) for text in texts}
    return {owner: tags[content] for owner, content in contents.items() if content in tags}


def _tagged(element: Any, outer: Tag | None, numbers: Iterator[int], depth: int) -> Iterator[tuple[int, Tag]]:
    """The id of each piece of marked content under an element, with its tag."""
    name = ctypes.create_string_buffer(64)
    length = pdfium_c.FPDF_StructElement_GetType(element, name, len(name))
    tag = _within(outer, name.raw[:length].decode("utf-16-le", "replace").rstrip("\0"), next(numbers))
    for at in range(pdfium_c.FPDF_StructElement_CountChildren(element) if depth < _DEEPEST else 0):
        if child := pdfium_c.FPDF_StructElement_GetChildAtIndex(element, at):
            yield from _tagged(child, tag, numbers, depth + 1)
        elif tag and (content := pdfium_c.FPDF_StructElement_GetChildMarkedContentID(element, at)) >= 0:
            yield content, tag


def _within(outer: Tag | None, name: str, number: int) -> Tag | None:
    """The tag of an element of the type `name`. A paragraph in a cell or in a list item is part of that."""
    kind = _KINDS.get(name)
    if outer and outer.kind == "table" and kind != "caption":
        return (
            outer._replace(row=number)
            if name == "TR"
            else outer._replace(cell=number)
            if name in ("TD", "TH")
            else outer
        )
    is_a_part = outer and (kind in _INLINE or (kind == "paragraph" and outer.kind != "paragraph"))
    return Tag(kind, number) if kind and not is_a_part else outer


def body_size_of(pdf: pdfium.PdfDocument) -> float | None:
    """The commonest size of type in a sample of the file's pages, in points. None if they have little text."""
    sizes, matrix = Counter[float](), pdfium_c.FS_MATRIX()
    for index in sorted({(2 * at + 1) * len(pdf) // (2 * _SAMPLED_PAGES) for at in range(_SAMPLED_PAGES)}):
        with suppress(pdfium.PdfiumError), closing(pdf[index]) as page, closing(page.get_textpage()) as text:
            step = 1 + text.count_chars() // _SAMPLED_CHARACTERS
            for at in range(0, text.count_chars(), step):
                if not pdfium_c.FPDFText_IsGenerated(text, at) and pdfium_c.FPDFText_GetMatrix(text, at, matrix):
                    sizes[round(abs(pdfium_c.FPDFText_GetFontSize(text, at)) * math.hypot(matrix.c, matrix.d), 1)] += (
                        step
                    )
    return sizes.most_common(1)[0][0] or None if sizes.total() >= _FEWEST_CHARACTERS else None
