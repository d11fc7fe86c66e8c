"""Any image to the one form that every reader gets: upright, opaque, 8-bit grey or RGB, with square pixels."""

import math

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageStat

# A broadsheet at 270 dpi. Beyond this, pixels cost memory and add nothing to read.
WORKING_PIXELS = 25_000_000
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")
_MID_GREY = 128
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations
_WHITE_IS_ZERO = 0
# Standard fax has 204 x 98 dpi. Ratios near 1 are rounding, and very large ones are nonsense in the header.
_STRETCHED = (1.2, 4.0)


def normalise(image: Image.Image) -> Image.Image:
    """Return `image` as a person would see it in a viewer. The result is always a copy."""
    load(image)
    image = _square_pixels(_opaque(_eight_bit(image)))
    if image.getexif():
        image = ImageOps.exif_transpose(image)
    excess = math.sqrt(image.width * image.height / WORKING_PIXELS)
    if excess > 1:
        size = max(1, int(image.width / excess)), max(1, int(image.height / excess))
        image = image.resize(size, Image.Resampling.BOX)
    page = image.copy()
    page.info = {}  # its metadata has been applied, and is not for providers
    return page


def load(image: Image.Image) -> int | None:
    """Decode the pixels, and return the orientation that the file gave them.

    A TIFF turns itself upright here and forgets its orientation, but leaves its resolution on the old axes.
    """
    orientation: int | None = image.getexif().get(ExifTags.Base.Orientation)
    image.load()
    was_turned = orientation in _SIDEWAYS and ExifTags.Base.Orientation not in image.getexif()
    if was_turned and "dpi" in image.info:
        image.info["dpi"] = image.info["dpi"][::-1]
    return orientation


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep samples by the range in use: Pillow would clip them, and 12-bit scans fill only part of 16 bits."""
    if image.mode not in _DEEP_MODES:
        return image
    samples = np.nan_to_num(np.array(image, dtype=np.float32), copy=False, posinf=0, neginf=0)
    samples -= min(0.0, float(samples.min()))
    samples *= 255 / (float(samples.max()) or 1)
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        samples = 255 - samples  # Pillow inverts such a TIFF only up to 8 bits
    return _with_info(Image.fromarray(samples.round().astype(np.uint8)), image)


def _opaque(image: Image.Image) -> Image.Image:
    """Flatten transparency onto whichever of white and black shows the content."""
    if not image.has_transparency_data:
        return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")
    layer = image.convert("RGBA")
    alpha = layer.getchannel("A")
    content = ImageStat.Stat(layer.convert("L"), mask=alpha.point(lambda level: 255 * (level >= _MID_GREY)))
    # Light lettering covers little of its canvas, while a sheet of paper with clear corners covers most of it.
    is_lettering = 0 < content.count[0] < image.width * image.height / 2
    is_light = is_lettering and content.extrema[0][0] > _MID_GREY
    flat = Image.new("RGB", image.size, "black" if is_light else "white")
    flat.paste(layer, mask=alpha)
    return _with_info(flat, image)


def _square_pixels(image: Image.Image) -> Image.Image:
    across, down = (float(dpi) for dpi in image.info.get("dpi", (0, 0)))
    finest, coarsest = max(across, down), min(across, down)
    if not (coarsest > 0 and _STRETCHED[0] < finest / coarsest < _STRETCHED[1]):
        return image
    return image.resize((round(image.width * finest / across), round(image.height * finest / down)))


def _with_info(converted: Image.Image, original: Image.Image) -> Image.Image:
    converted.info = {key: value for key, value in original.info.items() if key != "transparency"}
    return converted
