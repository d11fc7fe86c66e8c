"""The pages of an image file as those of a PDF, with no loss."""

import io
import zlib

from pikepdf import Dictionary, Name, Object, Pdf
from PIL import ExifTags, Image

from ce_core.pages.image import Frame, PageImage

_USUAL_DPI, _CREDIBLE_DPI = 200, (100, 1200)  # cameras state 72, whatever they saw
_LONGEST_EDGE = 14_400  # in points: viewers open no larger page
_COLOURS = {"1": Name.DeviceGray, "L": Name.DeviceGray, "RGB": Name.DeviceRGB}


def add_picture_page(pdf: Pdf, image: PageImage, file: bytes) -> None:
    """A JPEG goes in as it is. Other pixels are packed as a PNG would be."""
    with Image.open(io.BytesIO(file)) as stored:
        dpi = float(max(stored.info.get("dpi", (0,))))
        scale = 72 / (dpi if _CREDIBLE_DPI[0] <= dpi <= _CREDIBLE_DPI[1] else _USUAL_DPI)
        width, height = (side * min(scale, _LONGEST_EDGE / max(image.pixels.size)) for side in image.pixels.size)
        if stored.format in ("JPEG", "MPO") and stored.mode in _COLOURS:
            picture = _picture(pdf, stored, file, Name.DCTDecode)
            frame = Frame.of_image(stored.getexif().get(ExifTags.Base.Orientation))
        else:
            pixels = _plainest(image.pixels)
            picture, frame = (
                _picture(pdf, pixels, zlib.compress(pixels.tobytes()), Name.FlateDecode),
                Frame.of_image(None),
            )

    def on_page(x: float, y: float) -> tuple[float, float]:
        """A point of the stored pixels. A PDF counts upwards."""
        across, down = frame.from_file(x, y)
        return across * width, (1 - down) * height

    (x, y), right, up = on_page(0, 1), on_page(1, 1), on_page(0, 0)
    matrix = " ".join(f"{number:.3f}" for number in (right[0] - x, right[1] - y, up[0] - x, up[1] - y, x, y))
    page = pdf.add_blank_page(page_size=(max(3, round(width, 3)), max(3, round(height, 3))))
    page.Resources = Dictionary(XObject=Dictionary(Scan=picture))
    page.Contents = pdf.make_stream(f"q {matrix} cm /Scan Do Q".encode())


def _plainest(pixels: Image.Image) -> Image.Image:
    """In the mode that holds the same in the fewest bits."""
    colours = {colour for _, colour in pixels.getcolors(256) or []}
    if colours and colours <= {(0, 0, 0), (255, 255, 255)}:
        return pixels.convert("1", dither=Image.Dither.NONE)
    return pixels.convert("L") if colours and colours <= {(level,) * 3 for level in range(256)} else pixels


def _picture(pdf: Pdf, image: Image.Image, data: bytes, encoding: Name) -> Object:
    return pdf.make_stream(
        data,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=image.width,
        Height=image.height,
        ColorSpace=_COLOURS[image.mode],
        BitsPerComponent=1 if image.mode == "1" else 8,
        Filter=encoding,
    )
