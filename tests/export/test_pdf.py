"""Searchable PDFs, as PDFium and Poppler read them."""

import re
import shutil
import subprocess
from contextlib import closing

import pikepdf
import pypdfium2
import pytest
from PIL import Image

import ce_core
from ce_core import Box, ConfigurationError, Limits, export_results
from ce_core.pages.pdf import PdfPages
from ce_core.pages.pdf_text import Judged, judged_characters, visible_text
from ce_core.pages.source import open_source
from ce_core.pages.visibility import Visibility
from tests.support.placed import PAGE, TEXT, boxed_reading, misplaced, true_boxes
from tests.support.scans import one_page_pdf, pdf_picture, saved

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")

SCAN = "q 320 0 0 200 0 0 cm /Pic Do Q "
OLD = "BT /Helv 12 Tf 20 160 Td (Tbe barbour 1edger) Tj ET "


def by_pdfium(path, password=None):
    """All of the first page's words, whether or not print lies under them."""
    with path.open("rb") as file, closing(PdfPages(file, password, Limits())) as pages, pages.viewing(0) as viewed:
        characters = judged_characters(*viewed).characters
    text, boxes = visible_text(Judged(characters, ~characters.is_blank * Visibility.PAINTED))
    return [ce_core.Word(text[start:end], 0, 0, None, box=box) for start, end, box in boxes]


def by_poppler(path):
    table = subprocess.run(
        ["pdftotext", "-cropbox", "-tsv", path, "-"], capture_output=True, text=True, check=True
    ).stdout
    rows = [row.split("\t") for row in table.splitlines()[1:]]
    with open_source(path) as document:
        shown = document.render(0).pixels.size
    width, height = sorted(map(float, rows[0][8:10]), reverse=shown[0] > shown[1])
    places = [
        (text, *map(float, place))
        for level, *_, a, b, c, d, _, text in rows
        if level == "5"
        for place in [(a, b, c, d)]
    ]
    return [
        ce_core.Word(text, 0, 0, None, box=Box(x / width, y / height, (x + w) / width, (y + h) / height))
        for text, x, y, w, h in places
    ]


def pictures(path):
    with closing(pypdfium2.PdfDocument(path)) as pdf:
        pdf.init_forms()
        ours = pdf[0].render().to_pil().tobytes()
    return ours, subprocess.run(["pdftoppm", "-cropbox", "-r", "60", path], capture_output=True, check=True).stdout


def pdf_file(tmp_path, content, picture=PAGE, **options):
    (path := tmp_path / "scan.pdf").write_bytes(one_page_pdf(content, pdf_picture(picture), **options))
    return path


def texts(words):
    return [word.text for word in words]


@pytest.mark.parametrize("extract", [by_pdfium, by_poppler])
@pytest.mark.parametrize(("rotate", "lies"), [(0, 0), (90, 0), (270, 2), (0, 1), (180, 3)])
def test_text_order_and_places_come_back_from_turned_and_cropped_pages(results_of, tmp_path, extract, rotate, lies):
    stored = PAGE.rotate(90 * lies + rotate, expand=True)
    width, height = stored.width // 2, stored.height // 2
    crop = f"/CropBox[30 50 {30 + width} {50 + height}]/Rotate {rotate}"
    scan = pdf_file(tmp_path, f"{width} 0 0 {height} 30 50 cm /Pic Do", stored, size=(500, 500), page=crop)
    reading = boxed_reading(words=[(word, box.turned(-lies)) for word, box in true_boxes()])
    [path] = export_results(results_of(scan, reading, reading), tmp_path / "out")
    assert misplaced(extract(path)) == []
    with pikepdf.open(scan) as upright:
        upright.pages[0].Rotate = (rotate + 90 * lies) % 360
        upright.save(tmp_path / "upright.pdf")
    assert pictures(path) == pictures(tmp_path / "upright.pdf")


def test_chinese_in_columns_is_not_turned(results_of, scan, tmp_path):
    words = [(word, Box(0.5, 0.1 * at, 0.55, 0.1 * at + 0.09)) for at, word in enumerate("港口账簿", 1)]
    reading = boxed_reading("港口账簿", words)
    [path] = export_results(results_of(scan, reading, reading), tmp_path / "out")
    with pikepdf.open(path) as pdf:
        assert pdf.pages[0].get("/Rotate", 0) == 0


@pytest.mark.parametrize("extract", [by_pdfium, by_poppler])
@pytest.mark.parametrize("text", ["Счёт за июнь", "港口账簿𠮷", "λιμάνι (ναι) \\ 5%", "बंदरगाह का खाता"])
def test_any_script(results_of, scan, tmp_path, extract, text):
    words = [word.text for word in ce_core.consensus([text]).words]
    reading = boxed_reading(text, [(word, Box(0.1 * at, 0.1, 0.1 * at + 0.09, 0.2)) for at, word in enumerate(words)])
    [path] = export_results(results_of(scan, reading, reading), tmp_path / "out")
    assert "".join(texts(extract(path))) == text.replace(" ", "")


@pytest.mark.parametrize("extract", [by_pdfium, by_poppler])
def test_handwritten_characters_whose_boxes_overlap_keep_the_texts_order(results_of, scan, tmp_path, extract):
    places = [(0.1, 0.1), (0.22, 0.12), (0.2, 0.07), (0.33, 0.1), (0.47, 0.13), (0.44, 0.1)]
    words = [(word, Box(x, y, x + 0.08, y + 0.08)) for word, (x, y) in zip("天气预报制作", places, strict=True)]
    reading = boxed_reading("天气预报制作", words)
    [path] = export_results(results_of(scan, reading, reading), tmp_path / "out")
    assert "".join(texts(extract(path))) == "天气预报制作"
    assert "天气预报制作" in subprocess.run(["pdftotext", path, "-"], capture_output=True, text=True).stdout


def test_right_to_left_text_is_found_as_it_is_typed(results_of, scan, tmp_path):
    words = ["ספר", "הנמל", "הישן"]
    reading = boxed_reading(
        " ".join(words), [(word, Box(0.7 - 0.2 * at, 0.1, 0.87 - 0.2 * at, 0.2)) for at, word in enumerate(words)]
    )
    [path] = export_results(results_of(scan, reading, reading), tmp_path / "out")
    assert " ".join(words) in subprocess.run(["pdftotext", path, "-"], capture_output=True, text=True).stdout
    assert sorted(texts(by_pdfium(path))) == sorted(words)


@pytest.mark.parametrize("content", [f"{SCAN} 3 Tr {OLD}", OLD + SCAN], ids=["invisible", "under the scan"])
def test_an_old_layer_is_replaced_and_so_is_our_own(results_of, tmp_path, content):
    scan = pdf_file(tmp_path, content)
    [first] = export_results(results_of(scan), tmp_path / "first")
    [second] = export_results(results_of(first), tmp_path / "second")
    assert texts(by_poppler(second)) == texts(by_pdfium(second)) == TEXT.split()
    assert pictures(second) == pictures(scan)


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_tesseracts_layer_is_replaced_also_inside_a_form(results_of, scan, tmp_path):
    subprocess.run(["tesseract", scan, tmp_path / "old", "--dpi", "150", "pdf"], check=True, capture_output=True)
    with pikepdf.open(tmp_path / "old.pdf") as old, pikepdf.new() as pdf:
        pdf.add_blank_page(page_size=[float(side) for side in old.pages[0].mediabox][2:]).add_overlay(old.pages[0])
        pdf.save(tmp_path / "form.pdf")
    for name in ("old.pdf", "form.pdf"):
        [path] = export_results(results_of(tmp_path / name), tmp_path / "out")
        assert texts(by_pdfium(path)) == TEXT.split()


def test_visible_text_stays_and_is_not_doubled(results_of, tmp_path):
    scan = pdf_file(tmp_path, f"{SCAN} BT /Helv 9 Tf 200 5 Td (Exhibit) Tj ET 3 Tr {OLD}")
    reading = boxed_reading(f"{TEXT}\nExhibit", [*true_boxes(), ("Exhibit", Box(0.62, 0.94, 0.72, 0.98))])
    [path] = export_results(results_of(scan, reading, reading), tmp_path / "out")
    assert (texts(by_pdfium(path)), pictures(path)) == ([*TEXT.split(), "Exhibit"], pictures(scan))


def test_a_pdfs_pictures_and_password_stay_as_they_are(results_of, tmp_path):
    PAGE.save(tmp_path / "plain.pdf")
    with pikepdf.open(tmp_path / "plain.pdf") as pdf:
        jpeg = pdf.pages[0].Resources.XObject.image.read_raw_bytes()
        pdf.save(tmp_path / "scan.pdf", encryption=pikepdf.Encryption(user="tide", owner="quay"))
    [path] = export_results(results_of(tmp_path / "scan.pdf", password="tide"), tmp_path / "out", password="tide")
    with pikepdf.open(path, password="tide") as pdf:
        assert (pdf.is_encrypted, pdf.pages[0].Resources.XObject.image.read_raw_bytes()) == (True, jpeg)
    assert texts(by_pdfium(path, "tide")) == TEXT.split()


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_a_jpeg_goes_in_unchanged_and_shows_upright(results_of, tmp_path, orientation):
    undo = {1: [], 3: ["ROTATE_180"], 6: ["ROTATE_90"], 7: ["TRANSVERSE"]}[orientation]
    exif, stored = Image.Exif(), PAGE.transpose(Image.Transpose[undo[0]]) if undo else PAGE
    exif[0x0112] = orientation
    (scan := tmp_path / "scan.jpg").write_bytes(saved(stored, "JPEG", exif=exif))
    [path] = export_results(results_of(scan), tmp_path / "out")
    assert scan.read_bytes() in path.read_bytes()
    [page] = ce_core.Pipeline(ce_core.local_readers(tesseract=False)).read(path)
    assert misplaced(page.words) == misplaced(by_poppler(path)) == []


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_other_pictures_lose_nothing_and_unread_pages_stay(results_of, tmp_path, mode):
    picture = (
        Image.merge("RGB", [PAGE, PAGE, PAGE.point(lambda level: level // 2)]) if mode == "RGB" else PAGE.convert(mode)
    )
    picture.save(scan := tmp_path / "scan.tif", save_all=True, append_images=[picture], dpi=(300, 300))
    [path] = export_results(results_of(scan, pages=[0]), tmp_path / "out")
    with pikepdf.open(path) as pdf:
        assert (len(pdf.pages), float(pdf.pages[0].mediabox[2])) == (2, pytest.approx(640 * 72 / 300))
        assert pikepdf.PdfImage(pdf.pages[1].Resources.XObject.Scan).as_pil_image().tobytes() == picture.tobytes()


def test_results_without_boxes_are_located_and_words_with_no_place_can_still_be_found(results_of, scan, tmp_path):
    text = TEXT.replace("winter,", "winter, unprinted") + "\n\nЗдесь нет печати"
    [path] = export_results(results_of(scan, text, text), tmp_path / "out")
    assert texts(by_pdfium(path)) == text.split()
    on_the_page = [word for word in by_pdfium(path) if not re.search("unprinted|[а-я]", word.text)]
    assert misplaced(on_the_page) == []


def test_no_scan_is_overwritten_but_an_earlier_export_is(results_of, scan, tmp_path):
    pdf = pdf_file(tmp_path, SCAN)
    before = pdf.read_bytes()
    for source, cause in (pdf, "is the scan itself"), (scan, "is no earlier export"):
        with pytest.raises(ConfigurationError, match=cause):
            export_results(results_of(source), tmp_path)
    assert pdf.read_bytes() == before
    assert export_results(results_of(pdf), tmp_path / "out") == export_results(results_of(pdf), tmp_path / "out")


def test_the_words_of_a_line_share_a_baseline_whatever_their_letters(results_of, scan, tmp_path):
    line = [("Hay", Box(0.1, 0.1, 0.2, 0.2)), ("on", Box(0.22, 0.13, 0.3, 0.17)), ("quay", Box(0.32, 0.12, 0.5, 0.2))]
    reading = boxed_reading("Hay on quay", line)
    [path] = export_results(results_of(scan, reading, reading), tmp_path / "out")
    assert len({(word.box.top, word.box.bottom) for word in by_poppler(path)}) == 1
