"""Stamps, watermarks and show-through, read by the real engine."""

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps
from rapidfuzz.fuzz import ratio

from tests.support.scans import PARAGRAPHS, grainy, paper, printed, saved, write

TEXT = f"{PARAGRAPHS[0]}\nDues of 1,284.60 were paid on 9 May 1907."
PAGE = write(paper((700, 340)), TEXT, (40, 110)).convert("RGB")


def blank():
    return Image.new("RGB", PAGE.size, "white")


def scanned(*layers, tint=(250, 244, 228)):
    """Inks laid over each other on tinted paper, as a JPEG."""
    page = Image.new("RGB", PAGE.size, tint)
    for layer in layers:
        page = ImageChops.multiply(page, layer)
    return saved(grainy(page, 2), "JPEG", quality=90)


def stamp(colour, angle):
    layer = write(blank(), "RECEIVED", (200, 130), size=54, fill=colour)
    ImageDraw.Draw(layer).rectangle((180, 104, 480, 228), outline=colour, width=4)
    return layer.rotate(angle, Image.Resampling.BICUBIC, fillcolor="white")


def watermark(shade, angle, size):
    layer = write(paper((1400, 1400)), "\n\n".join(["Harbour copy      " * 6] * 16), (0, 0), size=size, fill=shade)
    return layer.rotate(angle, Image.Resampling.BICUBIC).crop((350, 530, 1050, 870)).convert("RGB")


def show_through(top, blur):
    back = write(paper(PAGE.size), "\n".join(PARAGRAPHS), (40, top), fill=205)
    return ImageOps.mirror(back).filter(ImageFilter.GaussianBlur(blur)).convert("RGB")


@pytest.mark.parametrize(("colour", "angle"), [((205, 40, 50), 14), ((50, 60, 190), -20), ((210, 30, 30), 0)])
def test_a_stamp_comes_after_the_text_that_it_lies_on(read, colour, angle):
    page = read(scanned(PAGE, stamp(colour, angle)))
    main, _, rest = page.text.partition("\n\n")
    assert main == TEXT
    assert ratio(rest, "RECEIVED") > 55
    assert page.words[-1].doubtful


@pytest.mark.parametrize(("shade", "angle", "size"), [(170, 30, 28), (200, -40, 36)])
def test_a_tiled_watermark_comes_after_the_text(read, shade, angle, size):
    main, _, rest = read(scanned(PAGE, watermark(shade, angle, size))).text.partition("\n\n")
    assert main == TEXT
    assert "copy" in rest
    assert len(rest.split("\n\n")) <= 2


@pytest.mark.parametrize(("top", "blur"), [(50, 0), (70, 1)])
def test_the_back_of_the_leaf_is_no_part_of_the_page(read, top, blur):
    page = read(scanned(PAGE, show_through(top, blur)))
    assert (page.text, page.status) == (TEXT, "accepted")


def test_a_stamped_page_that_lies_on_its_side(read):
    page = ImageChops.multiply(PAGE, stamp((205, 40, 50), 14)).rotate(90, expand=True)
    assert read(page).text.startswith(f"{TEXT}\n\n")


@pytest.mark.parametrize("layers", [[], [stamp((205, 40, 50), 14)]], ids=["plain", "stamped"])
def test_coloured_and_pale_lines_of_the_text_stay_in_their_places(read, layers):
    heading = write(blank(), "Winter accounts", (40, 20), fill=(205, 40, 50))
    footer = write(blank(), "Printed at the quay", (40, 290), fill=(170, 170, 170))
    text = read(scanned(PAGE, heading, footer, *layers)).text
    assert text.startswith(f"Winter accounts\n\n{TEXT}\n\nPrinted at the quay")


def test_print_that_fades_along_its_lines_is_read_whole(read):
    page = printed(TEXT)
    fading = Image.linear_gradient("L").rotate(90).resize(page.size).point(lambda level: level * 0.85)
    assert read(ImageChops.lighter(page, fading)).text == TEXT


def test_pale_blue_print_is_no_stamp_on_its_own_darker_parts(read):
    page = write(blank(), TEXT, (40, 110), fill=(150, 170, 225))
    pale = write(blank(), TEXT, (40, 110), fill=(190, 205, 240))
    for x in range(0, page.width, 30):
        page.paste(pale.crop((x, 0, x + 18, page.height)), (x, 0))
    assert read(page).text == TEXT
