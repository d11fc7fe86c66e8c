"""Making test pages and files. Only Pillow's own font is used, so they are the same on every machine."""

import io
import zlib

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

PARAGRAPHS = (
    "The harbour ledger lists every ship that\ncalled in winter, with its cargo and dues.",
    "Grain came from the north on the first\ntide, and timber followed a week later.",
    "Each entry was checked against the bills\nbefore the clerk closed the yearly account.",
)
MARGIN, PITCH, FONT_SIZE = 40, 40, 26


def write(page, text, at=(MARGIN, MARGIN), *, size=FONT_SIZE, fill=0):
    """Print lines onto `page`, and return it."""
    for number, line in enumerate(text.split("\n")):
        position = at[0], at[1] + number * size * PITCH // FONT_SIZE
        ImageDraw.Draw(page).text(position, line, fill, ImageFont.load_default(size))
    return page


def paper(size=(640, 400), shade=255):
    return Image.new("L", size, shade)


def printed(*paragraphs, damaged=None, blur=3.5, width=640):
    """A grey page of paragraphs, of which the one at index `damaged` is blurred."""
    text = "\n\n".join(paragraphs)
    page = write(paper((width, 2 * MARGIN + PITCH * (text.count("\n") + 1))), text)
    if damaged is not None:
        top = MARGIN + PITCH * sum(paragraph.count("\n") + 2 for paragraph in paragraphs[:damaged])
        box = 0, top - PITCH // 2, width, top + PITCH * (paragraphs[damaged].count("\n") + 1) + PITCH // 4
        page.paste(page.crop(box).filter(ImageFilter.GaussianBlur(blur)), box)
    return page


def grainy(page, sigma=4):
    grain = np.random.default_rng(0).normal(0, sigma, np.shape(page))
    return Image.fromarray((np.asarray(page) + grain).clip(0, 255).astype(np.uint8))


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def pdf_stream(entries, data):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (entries.encode(), len(data), data)


def pdf_picture(image, entries="/ColorSpace/DeviceGray/BitsPerComponent 8"):
    size = f"/Width {image.width}/Height {image.height}"
    return pdf_stream(f"/Subtype/Image{size}/Filter/FlateDecode{entries}", zlib.compress(image.tobytes()))


def one_page_pdf(content, *objects, size=(320, 200), page="", catalog=""):
    """A PDF written out in full. `objects` are numbered from 6; the content can use /Helv, and /Pic for object 6."""
    resources = "/Font<</Helv 5 0 R>>/XObject<</Pic 6 0 R>>"
    bodies = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {size[0]} {size[1]}]/Contents 4 0 R/Resources<<{resources}>>{page}>>",
        pdf_stream("", content.encode()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        *objects,
    ]
    pdf, table = b"%PDF-1.7\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(pdf):010} 00000 n \n"
        pdf += b"%d 0 obj\n%s\nendobj\n" % (number, body.encode() if isinstance(body, str) else body)
    return pdf + f"{table}trailer<</Size {len(bodies) + 1}/Root 1 0 R>>\nstartxref\n{len(pdf)}\n%%EOF\n".encode()
