"""Taking the text of an earlier OCR off a page, and no other."""

import io
from collections.abc import Container

from pikepdf import Dictionary, Name, Object, Page, Pdf, parse_content_stream, unparse_content_stream

from ce_core.model.box import Box
from ce_core.pages.image import PageImage
from ce_core.pages.limits import DEFAULT_LIMITS
from ce_core.pages.pdf import PdfPages

_SHOWS_TEXT = {"Tj", "TJ", "'", '"'}
_ANY_MODE, _INVISIBLE = range(8), (3,)
_DEEPEST = 8  # forms within forms; a damaged file may have one within itself


def remove_old_layer(pdf: Pdf, page: Page) -> list[Box]:
    """Remove the text that can't be seen, and return where the rest stands.

    An OCR layer is either marked invisible or lies under the scan. Text goes only if the page looks the same without.
    """
    contents, resources = page.get(Name.Contents), page.resources
    if not _Stripper(pdf, _ANY_MODE).strip(page, resources):
        return []
    before = _shown(page)
    for modes in _ANY_MODE, _INVISIBLE:
        if stripped := _Stripper(pdf, modes).strip(page, resources):
            page.Contents, page.Resources = pdf.make_stream(stripped[0]), stripped[1]
            if (after := _shown(page)).digest == before.digest:
                return [placed.box for placed in after.text_boxes]
            page.Contents, page.Resources = contents, resources
    return [placed.box for placed in before.text_boxes]


class _Stripper:
    """Makes copies without the text that is drawn in certain modes. The originals may serve other pages."""

    def __init__(self, pdf: Pdf, modes: Container[int]) -> None:
        self._pdf, self._modes = pdf, modes

    def strip(
        self, content: Page | Object, resources: Object, mode: int = 0, depth: int = 0
    ) -> tuple[bytes, Dictionary] | None:
        """The content and its resources; None if it has no such text."""
        forms = Dictionary(dict(resources.get(Name.XObject, Dictionary()).items()))
        kept, saved, has_text = [], [], False
        for instruction in parse_content_stream(content):
            operator, operands = str(instruction.operator), instruction.operands
            if operator in _SHOWS_TEXT and mode in self._modes:
                has_text = True
                continue
            kept.append(instruction)
            if operator == "q":
                saved.append(mode)
            elif operator == "Q" and saved:
                mode = saved.pop()
            elif operator == "Tr" and operands:
                mode = int(operands[0])
            elif operator == "Do" and operands and depth < _DEEPEST:
                has_text |= self._strip_form(forms, str(operands[0]), resources, mode, depth + 1)
        if not has_text:
            return None
        return unparse_content_stream(kept), Dictionary({**dict(resources.items()), "/XObject": forms})

    def _strip_form(self, forms: Dictionary, name: str, resources: Object, mode: int, depth: int) -> bool:
        form = forms.get(name)
        if form is None or form.get(Name.Subtype) != Name.Form:
            return False
        if stripped := self.strip(form, form.get(Name.Resources, resources), mode, depth):
            entries = {key: value for key, value in form.items() if key not in ("/Filter", "/DecodeParms", "/Length")}
            forms[name] = self._pdf.make_stream(stripped[0], entries | {"/Resources": stripped[1]})
        return stripped is not None


def _shown(page: Page) -> PageImage:
    with Pdf.new() as alone:
        alone.pages.append(page)
        alone.save(file := io.BytesIO(), compress_streams=False)
    pages = PdfPages(file, None, DEFAULT_LIMITS, always_draws=True)
    try:
        return pages.render(0, text_layer=True)[0]
    finally:
        pages.close()
