import ctypes
import io

import pypdfium2 as pdfium
import pytest

from ce_core import Pipeline, Status
from tests.support.fakes import FakeReader, inked_page, pdf_of

TEXT = "The harbour ledger lists 480 barrels."


def digital_pdf(text):
    pdf = pdfium.PdfDocument.new()
    page = pdf.new_page(400, 100)
    line = pdfium.raw.FPDFPageObj_NewTextObj(pdf, b"Helvetica", 14)
    encoded = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le"))
    pdfium.raw.FPDFText_SetText(line, ctypes.cast(encoded, pdfium.raw.FPDF_WIDESTRING))
    pdfium.raw.FPDFPageObj_Transform(line, 1, 0, 0, 1, 20, 50)
    pdfium.raw.FPDFPage_InsertObject(page, line)
    page.gen_content()
    pdf.save(buffer := io.BytesIO())
    pdf.close()
    return buffer.getvalue()


def read(source, models="abc"):
    readers = [FakeReader(name, TEXT) for name in models]
    [page] = Pipeline(readers, text_layer=True, cascade=True).read(source)
    return page, sum(len(reader.calls) for reader in readers)


def test_a_digital_page_takes_one_call():
    page, calls = read(digital_pdf(TEXT))
    assert (page.status, page.text, list(page.readings), calls) == (Status.ACCEPTED, TEXT, ["a", "text_layer"], 1)


@pytest.mark.parametrize("layer", [TEXT.replace("480", "4S0"), "Wkh kduerxu ohgjhu olvwv 7;3 eduuhov1"])
def test_a_faulty_layer_is_outvoted_and_loses_a_tie(layer):
    page, calls = read(digital_pdf(layer))
    assert (page.text, calls) == (TEXT, 3)
    assert read(digital_pdf(layer), models="a")[0].text == TEXT


def test_a_scan_has_no_layer_to_count():
    page, calls = read(pdf_of([inked_page()]))
    assert (list(page.readings), calls) == (["a", "b"], 2)
