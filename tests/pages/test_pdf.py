import hashlib
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageOps

from ce_core import InputError
from ce_core.pages import pdf
from ce_core.pages.limits import Limits
from ce_core.pages.pixels import WORKING_PIXELS
from ce_core.pages.source import open_source
from tests.support.scans import PARAGRAPHS, one_page_pdf, paper, pdf_picture, pdf_stream, printed, saved

PAGE = printed(*PARAGRAPHS)
BITONAL = PAGE.convert("1", dither=Image.Dither.NONE)
FULL_PAGE = "q 320 0 0 200 0 0 cm /Pic Do Q "
TEXT = "BT /Helv 14 Tf 20 100 Td (Total due 84.50) Tj ET"
GREY = "/ColorSpace/DeviceGray/BitsPerComponent"


def first_page(source, **options):
    with open_source(source, **options) as document:
        return document.render(0, text_layer=True)


def glance(image):
    return np.asarray(image.convert("L").resize((80, 50), Image.Resampling.BOX), float)


def scans(count):
    first, *rest = (printed(f"Page {number}", width=200) for number in range(count))
    return saved(first, "PDF", save_all=True, append_images=rest)


PLAIN_SCANS = {
    "jpeg": lambda: saved(PAGE.convert("RGB"), "PDF"),
    "cmyk": lambda: saved(PAGE.convert("CMYK"), "PDF"),
    "fax": lambda: saved(BITONAL, "PDF"),
    "palette": lambda: saved(PAGE.convert("RGB").quantize(8), "PDF"),
    "inverted": lambda: one_page_pdf(FULL_PAGE, pdf_picture(ImageOps.invert(PAGE), f"{GREY} 8/Decode[1 0]")),
    "inverted bits": lambda: one_page_pdf(FULL_PAGE, pdf_picture(ImageOps.invert(BITONAL), f"{GREY} 1/Decode[1 0]")),
    "old OCR layer": lambda: one_page_pdf(f"{FULL_PAGE} 3 Tr {TEXT}", pdf_picture(PAGE)),
    "rotated": lambda: one_page_pdf(
        "200 0 0 320 0 0 cm /Pic Do", pdf_picture(PAGE.rotate(90, expand=True)), size=(200, 320), page="/Rotate 90"
    ),
}
COMPOSED = {
    "soft mask": lambda: one_page_pdf(
        FULL_PAGE, pdf_picture(paper(shade=0), f"{GREY} 8/SMask 7 0 R"), pdf_picture(ImageOps.invert(PAGE))
    ),
    "stencil": lambda: one_page_pdf(FULL_PAGE, pdf_picture(BITONAL, "/ImageMask true")),
    "flipped": lambda: one_page_pdf("320 0 0 -200 0 200 cm /Pic Do", pdf_picture(ImageOps.flip(PAGE))),
    "stretched": lambda: one_page_pdf(FULL_PAGE, pdf_picture(PAGE.resize((640, 200)))),
}


@pytest.mark.parametrize("kind", PLAIN_SCANS | COMPOSED)
def test_a_scan_looks_as_in_a_viewer_and_a_plain_one_keeps_its_own_pixels(kind):
    pixels = first_page((PLAIN_SCANS | COMPOSED)[kind]()).pixels
    assert np.abs(glance(pixels) - glance(PAGE) - (glance(pixels)[0, 0] - 255)).mean() < 5
    assert (pixels.size == PAGE.size) == (kind in PLAIN_SCANS)


@pytest.mark.parametrize(
    ("content", "page"),
    [
        (FULL_PAGE + "0 0 320 200 re f", ""),
        ("0 0 10 10 re W n " + FULL_PAGE, ""),
        (FULL_PAGE, "/CropBox[0 0 16 10]"),
        (FULL_PAGE, "/Annots[<</Subtype/Square/Rect[-9 -9 329 209]/IC[0 0 0]>>]"),
    ],
)
def test_what_a_page_covers_or_cuts_off_stays_hidden(content, page):
    assert first_page(one_page_pdf(content, pdf_picture(PAGE), page=page)).is_blank


def test_a_mask_is_found_across_the_chunks_of_a_file(monkeypatch):
    monkeypatch.setattr(pdf, "_CHUNK", 3)
    assert first_page(COMPOSED["soft mask"]()).pixels.getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("size", [(20, 12), (14400, 14400), (300, 14400)])
def test_any_page_size_renders_within_bounds(size):
    pixels = first_page(one_page_pdf(TEXT, size=size)).pixels
    assert max(pixels.size) >= 2000
    assert pixels.width * pixels.height <= WORKING_PIXELS


@pytest.mark.parametrize("needs_appearances", ["true", "false"])
@pytest.mark.parametrize("value", ["Filled in", ""])
def test_form_values_show_even_without_appearance_streams(needs_appearances, value):
    field = f"<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/V({value})/Rect[20 90 220 120]/F 4/DA(/Helv 14 Tf 0 g)>>"
    form = f"/AcroForm<</Fields[6 0 R]/NeedAppearances {needs_appearances}/DR<</Font<</Helv 5 0 R>>>>>>"
    assert first_page(one_page_pdf("", field, page="/Annots[6 0 R]", catalog=form)).is_blank == (not value)


def test_a_portfolio_is_refused_rather_than_read_as_its_cover():
    names = "/Names<</EmbeddedFiles<</Names[(a.pdf)<</Type/Filespec/F(a.pdf)/EF<</F 6 0 R>>>>]>>>>"
    attached = pdf_stream("", one_page_pdf(TEXT))
    assert not first_page(one_page_pdf(TEXT, attached, catalog=names)).is_blank
    with pytest.raises(InputError, match="portfolio"):
        open_source(portfolio := one_page_pdf(TEXT, attached, catalog=names + "/Collection<</View/D>>"))
    pikepdf.open(io.BytesIO(portfolio)).save(
        packed := io.BytesIO(), object_stream_mode=pikepdf.ObjectStreamMode.generate
    )
    assert b"/Collection" not in packed.getvalue()
    with pytest.raises(InputError, match="portfolio"):
        open_source(packed.getvalue())


def test_a_dynamic_form_is_refused_rather_than_read_as_its_placeholder():
    data = one_page_pdf(TEXT, pdf_stream("", b"<xdp/>"), catalog="/NeedsRendering true/AcroForm<</XFA 6 0 R>>")
    with pytest.raises(InputError, match="XFA"):
        open_source(data)


def test_text_layer_and_label():
    with open_source(one_page_pdf(TEXT, catalog="/PageLabels<</Nums[0<</S/r/St 4>>]>>")) as document:
        assert document.label(0) == "iv"
        assert document.render(0, text_layer=True).text_layer == "Total due 84.50"
        assert document.render(0).text_layer is None
    assert first_page(scans(1)).text_layer is None


def test_the_text_layer_keeps_a_hyphen_at_the_end_of_a_line():
    content = "BT /Helv 14 Tf 20 100 Td (the har-) Tj 0 -16 Td (bour dues) Tj ET"
    assert first_page(one_page_pdf(content)).text_layer == "the har-\nbour dues"


def locked_pdf(password):
    """A page without content under the 40-bit standard security handler (ISO 32000-1, 7.6.3)."""
    padding = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
    key = hashlib.md5((password.encode() + padding)[:32] + bytes(32) + b"\xfc\xff\xff\xff" + b"id").digest()[:5]
    state, j, check = list(range(256)), 0, bytearray()
    for i in range(256):
        j = (j + state[i] + key[i % 5]) % 256
        state[i], state[j] = state[j], state[i]
    j = 0
    for i, byte in enumerate(padding, 1):
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        check.append(byte ^ state[(state[i] + state[j]) % 256])
    lock = f"<</Filter/Standard/V 1/R 2/P -4/O<{bytes(32).hex()}>/U<{check.hex()}>>>"
    return one_page_pdf("", lock).replace(b"trailer<<", b"trailer<</Encrypt 6 0 R/ID[(id)(id)]")


def test_passwords():
    with pytest.raises(InputError, match="needs a password"):
        open_source(locked_pdf("sesame"))
    with pytest.raises(InputError, match="password is wrong") as caught:
        open_source(locked_pdf("sesame"), password="barley")
    assert "barley" not in str(caught.value)
    assert first_page(locked_pdf("sesame"), password="sesame").is_blank
    assert first_page(locked_pdf("")).is_blank


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_truncated_pdf_says_so(share):
    data = scans(5)
    with pytest.raises(InputError, match="truncated"):
        open_source(data[: int(len(data) * share)])


def test_a_truncated_pdf_that_pdfium_would_patch_up_is_refused_too():
    data = one_page_pdf(FULL_PAGE, pdf_picture(PAGE)).replace(b"\n1 0 obj", b"\ntrailer<</Root 1 0 R>>\n1 0 obj")
    with pytest.raises(InputError, match="the PDF is truncated"):
        open_source(data[: len(data) // 2])


def test_stray_bytes_around_a_pdf_and_a_stale_index_do_no_harm():
    data = one_page_pdf(TEXT)
    for variant in (b"\xef\xbb\xbf\r\n" + data, data + bytes(4000), data.replace(b"\n1 0 obj", b"\n\n\n\n1 0 obj")):
        assert first_page(variant).text_layer == "Total due 84.50"


@pytest.mark.parametrize("content", [FULL_PAGE, FULL_PAGE + TEXT, "100 0 0 100 0 0 cm /Pic Do"])
def test_a_picture_that_cannot_be_decoded_never_passes_for_an_empty_one(content):
    picture = pdf_stream(f"/Subtype/Image/Width 640/Height 400/Filter/DCTDecode{GREY} 8", b"not a JPEG")
    with pytest.raises(InputError, match="page 1 can't be read: its picture is damaged"):
        first_page(one_page_pdf(content, picture))


def test_limits():
    with pytest.raises(InputError, match=r"limits\.max_pages"):
        open_source(scans(3), limits=Limits(max_pages=2))
    with pytest.raises(InputError, match=r"limits\.max_pixels"):
        first_page(one_page_pdf(FULL_PAGE, pdf_stream(f"/Subtype/Image/Width 60000/Height 60000{GREY} 8", b"")))


def test_threads_get_the_right_pages_while_the_document_is_reopened(monkeypatch):
    data = scans(12)
    with open_source(data) as document:
        expected = [document.render(index).digest for index in range(12)]
    monkeypatch.setattr(pdf, "_PAGES_PER_OPENING", 3)
    with open_source(data) as one, open_source(data) as other, ThreadPoolExecutor(8) as pool:
        digests = list(pool.map(lambda turn: (one, other)[turn % 2].render(turn % 12).digest, range(120)))
    assert len(set(expected)) == 12
    assert digests == expected * 10


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("matrix", ["1 0 0 1 20 150", "0 1 -1 0 100 20", "-1 0 0 -1 300 50", "0 -1 1 0 200 180"])
def test_the_text_layer_keeps_its_lines_however_the_page_is_turned(rotation, matrix):
    lines = f"BT /Helv 14 Tf {matrix} Tm (Total due) Tj 0 -20 Td (Thank you) Tj 0 -20 Td (Bye) Tj 0 -900 Td (Off) Tj ET"
    assert first_page(one_page_pdf(lines, page=f"/Rotate {rotation}")).text_layer == "Total due\nThank you\nBye"


def test_a_picture_on_a_hidden_layer_is_not_read():
    layers = "/OCProperties<</OCGs[7 0 R]/D<</OFF[7 0 R]>>>>"
    hidden = one_page_pdf(FULL_PAGE, pdf_picture(PAGE, f"{GREY} 8/OC 7 0 R"), "<</Type/OCG/Name(old)>>", catalog=layers)
    assert first_page(hidden).is_blank


def test_a_label_has_no_nul():
    with open_source(one_page_pdf(TEXT, catalog=r"/PageLabels<</Nums[0<</P(iv\000a)>>]>>")) as document:
        assert document.label(0) == "iva"
