"""The annotations and form fields that lie on a hidden layer (optional content).

PDFium applies layers to a page's content, but not to its annotations, and it can't tell an annotation's layer. So
pikepdf finds each layer, and PDFium draws a dot on it. A layer whose dot does not show is hidden.

The caller holds the lock on PDFium.
"""

import io
from collections.abc import Sequence
from contextlib import closing
from typing import BinaryIO

import pikepdf
import pypdfium2 as pdfium
from pikepdf import Array, Dictionary, Name


def hidden_annotations(file: BinaryIO, password: str | None) -> set[tuple[int, int]]:
    """Each as the index of its page, and its index on that page."""
    file.seek(0)
    with pikepdf.open(file, password=password or "") as pdf:
        layers = {
            (index, at): pdf.make_indirect(annotation.OC)
            for index, page in enumerate(pdf.pages)
            if isinstance(annotations := page.get(Name.Annots), Array)
            for at, annotation in enumerate(annotations.as_list())
            if isinstance(annotation, Dictionary) and isinstance(annotation.get(Name.OC), Dictionary)
        }
        if not (layers and isinstance(settings := pdf.Root.get(Name.OCProperties), Dictionary)):
            return set()
        are_shown = _are_shown(list(layers.values()), pdf.make_indirect(settings))
        return {place for place, is_shown in zip(layers, are_shown, strict=True) if not is_shown}


def _are_shown(layers: Sequence[pikepdf.Object], settings: pikepdf.Object) -> list[bool]:
    with pikepdf.new() as probe:
        probe.Root.OCProperties = probe.copy_foreign(settings)
        page, names = probe.add_blank_page(), [f"/Dot{at}" for at in range(len(layers))]
        dots = (
            probe.make_stream(b"%d 0 1 1 re f" % at, Subtype=Name.Form, OC=probe.copy_foreign(layer))
            for at, layer in enumerate(layers)
        )
        page.MediaBox = [0, 0, len(layers), 1]
        page.Resources = Dictionary(XObject=Dictionary(dict(zip(names, dots, strict=True))))
        page.Contents = probe.make_stream(" ".join(f"{name} Do" for name in names).encode())
        probe.save(file := io.BytesIO())
    with closing(pdfium.PdfDocument(file)) as drawn:
        return [level < 128 for level in drawn[0].render(grayscale=True).to_pil().tobytes()]
