"""Taking hidden text, and the text of an earlier OCR, off a PDF page without changing its look.

Text is removed a run at a time. A run is the text between two operators that set the position, usually a word
or a line, so later text does not move. If a run is only partly hidden, a picture replaces its visible part.
"""

import ctypes
import io
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from pikepdf import Dictionary, Name, Object, Operator, Page, Pdf, Stream, parse_content_stream, unparse_content_stream
from PIL import Image

from ce_core.export.pdf.pictures import restore_look, unused_name
from ce_core.model.box import Box
from ce_core.pages.image import Frame
from ce_core.pages.limits import DEFAULT_LIMITS
from ce_core.pages.pdf import PdfPages
from ce_core.pages.pdf_text import judged_characters, visible_text
from ce_core.pages.visibility import PageView, Visibility

_SETS_POSITION = {"BT", "Td", "TD", "Tm", "T*"}
_SPELLED_OUT = {"/ActualText", "/Alt", "/E"}
_RUN_TAG = "Run"
_NO_WIDTH = 0.01  # in points: PDFium lists no characters for narrower text, though other programs do

Instruction = tuple[list[Any], str]


class _Look(NamedTuple):
    """A page's pixels, the boxes of its visible words, and the numbers of the runs to remove."""

    pixels: Image.Image
    words: list[Box]
    unwanted: set[int]


def remove_unseen_text(pdf: Pdf, page: Page, *, keep_ocr: bool) -> list[Box]:
    """Remove hidden text, and also an OCR layer unless `keep_ocr`. Return the boxes of the words that stay."""
    original = page.get(Name.Contents), page.resources
    unwanted = {Visibility.HIDDEN} if keep_ocr else {Visibility.HIDDEN, Visibility.SCANNED}
    if not (runs := _Rewriter(pdf, (), tags=False).count_runs(page)):
        return []

    def rewrite(without: Collection[int], *, tags: bool) -> None:
        page.Contents, page.Resources = original
        content, resources = _Rewriter(pdf, without, tags=tags).rewrite(page, page.resources)
        page.Contents, page.Resources = pdf.make_stream(content), resources

    try:
        with _viewing(pdf, page) as (view, frame):
            before = view.shown
    except ValueError:  # a damaged page can't be drawn, so none of its text is known to show
        rewrite(range(1, runs + 1), tags=False)
        return []
    removed: set[int] = set()
    while True:  # of text that is printed twice, PDFium lists the second copy only once the first is gone
        rewrite(removed, tags=True)
        after = _look(pdf, page, unwanted)
        if after.unwanted <= removed:
            break
        removed |= after.unwanted
    if removed:
        rewrite(removed, tags=False)
        restore_look(pdf, page, frame, before, after.pixels)
    else:
        page.Contents, page.Resources = original
    return after.words


class _Rewriter:
    """Copies a page's content and forms without some runs. The originals may serve other pages.

    Runs are numbered in drawing order. With `tags`, each is marked with its number, which PDFium then reports.
    """

    def __init__(self, pdf: Pdf, without: Collection[int], *, tags: bool) -> None:
        self._pdf, self._without, self._tags = pdf, without, tags
        self._runs = 0
        self._open_forms: list[tuple[int, int]] = []

    def count_runs(self, page: Page) -> int:
        self.rewrite(page, page.resources)
        return self._runs

    def rewrite(self, content: Page | Object, resources: Object) -> tuple[bytes, Dictionary]:
        """The new content and its resources. The content restores the graphics state at its end."""
        kept: list[Any] = [([], "q")]
        items = resources.get(Name.XObject, Dictionary())
        drawn = Dictionary({name: item for name, item in items.items() if not _is_form(item)})
        spans: list[list[Any]] = []  # the operands of the marked content that is open
        saved, is_in_run = 0, False
        for instruction in _instructions(content):
            operands, operator = instruction if isinstance(instruction, tuple) else ([], "")
            is_in_run &= operator not in _SETS_POSITION
            if operator in ("Tj", "TJ"):
                self._runs += not is_in_run
                is_in_run = True
                kept += self._text(instruction, spans)
            elif operator == "Do" and operands:
                kept += self._draw(str(operands[0]), resources, drawn)
            elif operator != "Q" or saved:
                saved += (operator == "q") - (operator == "Q")
                spans = [*spans, operands] if operator in ("BMC", "BDC") else spans[:-1] if operator == "EMC" else spans
                kept.append(instruction)
        kept += [([], "Q")] * (saved + 1)
        stream = unparse_content_stream([(i[0], Operator(i[1])) if isinstance(i, tuple) else i for i in kept])
        return stream, Dictionary({**dict(resources.items()), "/XObject": drawn})

    def _text(self, instruction: Instruction, spans: list[list[Any]]) -> list[Instruction]:
        if self._runs in self._without:
            for span in spans:  # a span's properties may spell out its text once more
                if span and isinstance(span[-1], Dictionary):
                    span[-1] = Dictionary({key: each for key, each in span[-1].items() if key not in _SPELLED_OUT})
            return []
        tag = [Name(f"/{_RUN_TAG}{self._runs}")]
        return [(tag, "BMC"), instruction, ([], "EMC")] if self._tags else [instruction]

    def _draw(self, name: str, resources: Object, drawn: Dictionary) -> list[Instruction]:
        """Add a picture or form to `drawn`. A form with text is copied for each use, since one use may be hidden."""
        item = resources.get(Name.XObject, Dictionary()).get(name)
        if item is None or item.objgen in self._open_forms:  # a damaged file may have a form within itself
            return []
        if _is_form(item):
            runs_before = self._runs
            self._open_forms.append(item.objgen)
            content, own = self.rewrite(item, item.get(Name.Resources, resources))
            self._open_forms.pop()
            if self._runs > runs_before or Name.Resources not in item:
                entries = {key: each for key, each in item.items() if key not in ("/Filter", "/DecodeParms", "/Length")}
                item = self._pdf.make_stream(content, entries | {"/Resources": own})
                name = unused_name(name, drawn, resources.XObject)
        drawn[name] = item
        return [([Name(name)], "Do")]


def _instructions(content: Page | Object) -> Iterator[Any]:
    """Operands and operators, with the two shorthands for writing on a new line spelled out. Inline pictures pass."""
    for instruction in parse_content_stream(content):
        operands, operator = list(instruction.operands), str(instruction.operator)
        if operator == '"':
            yield from [(operands[:1], "Tw"), (operands[1:2], "Tc")]
        if operator in ("'", '"'):
            yield from [([], "T*"), (operands[-1:], "Tj")]
        else:
            yield instruction if operator == "INLINE IMAGE" else (operands, operator)


def _is_form(item: Object) -> bool:
    return isinstance(item, Stream) and item.get(Name.Subtype) == Name.Form


@contextmanager
def _viewing(pdf: Pdf, page: Page) -> Iterator[tuple[PageView, Frame]]:
    with Pdf.new() as alone:
        alone.pages.append(page)
        if isinstance(layers := pdf.Root.get(Name.OCProperties), Dictionary):  # says which layers are switched off
            alone.Root.OCProperties = alone.copy_foreign(pdf.make_indirect(layers))
        alone.save(file := io.BytesIO(), compress_streams=False)
    with closing(PdfPages(file, None, DEFAULT_LIMITS, always_draws=True)) as pages, pages.viewing(0) as viewed:
        yield viewed


def _look(pdf: Pdf, page: Page, unwanted: set[Visibility]) -> _Look:
    with _viewing(pdf, page) as (view, frame):
        judged = judged_characters(view, frame)
        characters = judged.characters
        owners = set(characters.owners[np.isin(judged.visibility, list(unwanted)) & ~characters.is_blank].tolist())
        listed = characters.owners.tolist()
        texts = {owner: item for owner, item in view.objects.items() if item.type == pdfium_c.FPDF_PAGEOBJ_TEXT}
        runs = {owner: _run_of(item) for owner, item in texts.items()}
        in_use = {runs.get(owner) for owner in listed}
        owners |= {owner for owner, item in texts.items() if runs[owner] not in in_use and _has_no_width(item)}
        words = [placed.box for placed in visible_text(judged)[1]]
        return _Look(view.shown, words, {runs[owner] for owner in owners & runs.keys()})


def _has_no_width(text: pdfium.PdfObject) -> bool:
    left, _, right, _ = text.get_bounds()
    return bool(right - left < _NO_WIDTH)


def _run_of(text: pdfium.PdfObject) -> int:
    """The number in the text's tag, which is the innermost of its marks."""
    mark = pdfium_c.FPDFPageObj_GetMark(text, pdfium_c.FPDFPageObj_CountMarks(text) - 1)
    name = (pdfium_c.FPDF_WCHAR * 32)()
    pdfium_c.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), ctypes.c_ulong())
    return int(bytes(name).decode("utf-16-le").rstrip("\0").removeprefix(_RUN_TAG))
