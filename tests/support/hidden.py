"""PDF pages that show "Paid to" and "today", and hide the name between the two, each in another way."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from tests.support.scans import one_page_pdf, paper, pdf_picture, pdf_stream, write

NAME, SHOWN = "Quimby", "Paid to today"
OVER_THE_NAME = 66, 94, 56, 20  # in points: left, bottom, width and height
BOX = "{} {} {} {} re".format(*OVER_THE_NAME)
SCAN = " q 320 0 0 200 0 0 cm /Pic Do Q "


def text(words, x, y=100, setting=""):
    return f" q {setting} BT /Helv 14 Tf {x} {y} Td ({words}) Tj ET Q "


AROUND = text("Paid to", 20) + text("today", 125)
IN_ONE_RUN = text(f"Paid to {NAME}  today", 20)


def named(setting=""):
    return AROUND + text(NAME, 68, setting=setting)


def with_resources(entries, content, *objects, **options):
    """The page's index goes stale, which PDF readers repair."""
    return one_page_pdf(content, *objects, **options).replace(b"/Resources<<", b"/Resources<<" + entries.encode(), 1)


def form(content):
    return pdf_stream("/Subtype/Form/BBox[0 0 320 200]/Resources<</Font<</Helv 5 0 R>>>>", content.encode())


def under(picture):
    left, bottom, width, height = OVER_THE_NAME
    return one_page_pdf(f"{named()} {width} 0 0 {height} {left} {bottom} cm /Pic Do", pdf_picture(picture))


def scan(redact=None):
    """The three words as a picture of four pixels to the point. `redact` gets the picture and the name's edges."""
    picture = paper((1280, 800), 235)
    for words, x in ("Paid to", 20), (NAME, 68), ("today", 125):
        ImageDraw.Draw(picture).text((4 * x, 400), words, 30, ImageFont.load_default(54), anchor="ls")
    if redact:
        redact(picture, (264, 344, 488, 424))
    return pdf_picture(picture)


def painted(shade):
    return lambda picture, edges: picture.paste(shade, edges)


def labelled(picture, edges):
    picture.paste(0, edges)
    write(picture, "(b)(6) (b)(7)", (edges[0] + 4, edges[1] + 16), size=40, fill=255)


def blurred(picture, edges):
    picture.paste(picture.crop(edges).filter(ImageFilter.GaussianBlur(12)), edges)


NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 320), np.uint8))
OCR = f" q 3 Tr {named()} Q "
BLACK_SQUARE = "/Annots[<</Subtype/Square/Rect[64 92 124 116]/IC[0 0 0]/C[0 0 0]/F 4>>]"

HIDDEN = {
    "black box": lambda: one_page_pdf(f"{named()} {BOX} f"),
    "black box within a run": lambda: one_page_pdf(f"{IN_ONE_RUN} {BOX} f"),
    "black box on a turned page": lambda: one_page_pdf(
        f"{IN_ONE_RUN} {BOX} f", page="/Rotate 90/CropBox[10 20 300 190]"
    ),
    "bar that leaves the letters' tips": lambda: one_page_pdf(f"{named()} 66 99 56 9 re f"),
    "white box": lambda: one_page_pdf(f"{named()} 1 g {BOX} f"),
    "black on black": lambda: one_page_pdf(f"{BOX} f {named()}"),
    "annotation": lambda: one_page_pdf(named(), page=BLACK_SQUARE),
    "photograph": lambda: under(NOISE),
    "picture of a label": lambda: under(write(paper((224, 80)), "Withheld", (2, 8), size=54)),
    "white": lambda: one_page_pdf(named("1 g")),
    "nearly white": lambda: one_page_pdf(named("0.98 g")),
    "transparent": lambda: with_resources("/ExtGState<</Clear<</ca 0>>>>", named("/Clear gs")),
    "invisible": lambda: one_page_pdf(named("3 Tr")),
    "clipped": lambda: one_page_pdf(named("0 0 9 9 re W n")),
    "clipped to a sliver": lambda: one_page_pdf(named("0 99 320 3 re W n")),
    "off the page": lambda: one_page_pdf(AROUND + text(NAME, 400)),
    "cropped off": lambda: one_page_pdf(AROUND + text(NAME, 220), page="/CropBox[0 0 200 200]"),
    "microscopic": lambda: one_page_pdf(f"{AROUND} BT /Helv 0.2 Tf 68 100 Td ({NAME}) Tj ET"),
    "without width": lambda: one_page_pdf(named("0.001 Tz")),
    "printed twice for bold": lambda: one_page_pdf(f"{named()} {text(NAME, 68.2)} {BOX} f"),
    "spelled out for copying": lambda: one_page_pdf(
        f"{AROUND} /Span<</ActualText({NAME})>> BDC {text(NAME, 68)} EMC {BOX} f"
    ),
    "in a form": lambda: one_page_pdf(f"/Pic Do {BOX} f", form(IN_ONE_RUN)),
    "layer that is off": lambda: with_resources(
        "/Properties<</Old 6 0 R>>",
        f"{AROUND} /OC/Old BDC {text(NAME, 68)} EMC",
        "<</Type/OCG/Name(old)>>",
        catalog="/OCProperties<</OCGs[6 0 R]/D<</OFF[6 0 R]>>>>",
    ),
    "block characters": lambda: with_resources(
        "",
        f"{named()} BT /Blocks 30 Tf -4 Tc 64 93 Td (nnn) Tj ET",
    ).replace(b"/Font<<", b"/Font<</Blocks<</Type/Font/Subtype/Type1/BaseFont/ZapfDingbats>>", 1),
    "scan, blacked out": lambda: one_page_pdf(SCAN + OCR, scan(painted(0))),
    "scan, erased": lambda: one_page_pdf(SCAN + OCR, scan(painted(235))),
    "scan, labelled": lambda: one_page_pdf(SCAN + OCR, scan(labelled)),
    "scan, blurred": lambda: one_page_pdf(SCAN + OCR, scan(blurred)),
    "scan under a box": lambda: one_page_pdf(f"{SCAN} {OCR} {BOX} f", scan()),
    "scan under an annotation": lambda: one_page_pdf(SCAN + OCR, scan(), page=BLACK_SQUARE),
    "scan over its text, blacked out": lambda: one_page_pdf(named() + SCAN, scan(painted(0))),
}
