"""Putting pictures into a PDF without loss: an image file's pages, and patches over removed text."""

import io
import zlib
from itertools import count

import numpy as np
from pikepdf import Dictionary, Name, Object, Page, Pdf
from PIL import ExifTags, Image, ImageChops

from ce_core.pages.image import Frame, PageImage, Point

_LONGEST_EDGE = 14_400  # in points: viewers open no larger page
_COLOURS = {"1": Name.DeviceGray, "L": Name.DeviceGray, "RGB": Name.DeviceRGB}


def add_picture_page(pdf: Pdf, image: PageImage, file: bytes) -> None:
    """A JPEG is embedded unchanged. Other images are compressed without loss."""
    with Image.open(io.BytesIO(file)) as stored:
        dpi = float(max(stored.info.get("dpi", (0,))))
        scale = 72 / (dpi if 100 <= dpi <= 1200 else 200)  # cameras state 72 dpi, whatever they photograph
        width, height = (side * min(scale, _LONGEST_EDGE / max(image.pixels.size)) for side in image.pixels.size)
        if stored.format in ("JPEG", "MPO") and stored.mode in _COLOURS:
            picture = _picture(pdf, stored, jpeg=file)
            frame = Frame.of_image(stored.getexif().get(ExifTags.Base.Orientation))
        else:
            picture, frame = _picture(pdf, _plainest(image.pixels)), Frame.of_image(None)

    def on_page(x: float, y: float) -> tuple[float, float]:
        """Where a point of the stored pixels lies on the PDF page, whose y axis points up."""
        across, down = frame.from_file(x, y)
        return across * width, (1 - down) * height

    page = pdf.add_blank_page(page_size=(max(3, round(width, 3)), max(3, round(height, 3))))
    page.Resources = Dictionary(XObject=Dictionary(Scan=picture))
    page.Contents = pdf.make_stream(f"q {matrix(on_page(0, 1), on_page(1, 1), on_page(0, 0))} cm /Scan Do Q".encode())


def restore_look(pdf: Pdf, page: Page, frame: Frame, before: Image.Image, after: Image.Image) -> None:
    """Paint back the pixels that changed when text was removed from a page."""
    changed = ImageChops.difference(before, after).point(lambda level: 255 * (level > 0)).convert("L")
    if (edges := changed.getbbox()) is None:
        return
    stencil = changed.crop(edges).point(lambda level: 255 * (level > 0))
    patch = _picture(pdf, Image.composite(before.crop(edges), Image.new("RGB", stencil.size, "white"), stencil))
    patch.SMask = _picture(pdf, stencil)
    page.Resources.XObject[name := unused_name("/Patch", page.Resources.XObject)] = patch
    inset = np.add(edges, (0.05, 0.05, -0.05, -0.05))  # renderers round a picture outwards to whole pixels
    left, top, right, bottom = inset / (after.size * 2)
    corners = (frame.to_file(*corner) for corner in [(left, bottom), (right, bottom), (left, top)])
    page.contents_add(f"\nq {matrix(*corners)} cm {name} Do Q".encode())


def matrix(origin: Point, right: Point, up: Point) -> str:
    """The six numbers of the PDF matrix that takes (0, 0), (1, 0) and (0, 1) to these points."""
    x, y = origin
    return " ".join(f"{number:.3f}" for number in (right[0] - x, right[1] - y, up[0] - x, up[1] - y, x, y))


def unused_name(stem: str, *taken: Object) -> str:
    names = (f"{stem}{number}" for number in count())
    return next(name for name in names if not any(name in each for each in taken))


def _plainest(pixels: Image.Image) -> Image.Image:
    """The same pixels as 1-bit or grey, if either mode can hold them."""
    colours = {colour for _, colour in pixels.getcolors(256) or []}
    if colours and colours <= {(0, 0, 0), (255, 255, 255)}:
        return pixels.convert("1", dither=Image.Dither.NONE)
    return pixels.convert("L") if colours and colours <= {(level,) * 3 for level in range(256)} else pixels


def _picture(pdf: Pdf, image: Image.Image, jpeg: bytes | None = None) -> Object:
    return pdf.make_stream(
        jpeg or zlib.compress(image.tobytes()),
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=image.width,
        Height=image.height,
        ColorSpace=_COLOURS[image.mode],
        BitsPerComponent=1 if image.mode == "1" else 8,
        Filter=Name.DCTDecode if jpeg else Name.FlateDecode,
    )
