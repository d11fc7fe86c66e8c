"""Throughput and memory on long scanned PDFs, with readers that take a second and do nothing else.

Usage: python -m benchmarks.scale
"""

import io
import random
import resource
import string
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pypdfium2 as pdfium
from PIL import Image, ImageDraw, ImageFont

import ce_core
from ce_core.pages.source import open_source

IN_FLIGHT = 32
LATENCY = 1.0
LETTER_AT_200_DPI = (1700, 2200)


def prose(draw: random.Random) -> str:
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(440)]
    return "\n".join(" ".join(words[at : at + 11]) for at in range(0, len(words), 11))


TEXT = prose(random.Random(0))


class Remote:
    """Takes the encoded image, as a client would, and answers after `latency` with one word misread."""

    def __init__(self, name: str, latency: float) -> None:
        self.name = self.identity = name
        self.latency = latency

    def read(self, image: ce_core.PageImage, prompt: str) -> ce_core.Reading:
        draw = random.Random(f"{self.name}{len(image.base64)}")
        time.sleep(self.latency)
        return ce_core.Reading(TEXT.replace(draw.choice(TEXT.split()), "misread", 1))


def write_pdf(path: Path, pages: int) -> None:
    """Each page is a greyscale JPEG of its own, as from a scanner."""
    sheet, font, pdf = Image.new("L", LETTER_AT_200_DPI, 240), ImageFont.load_default(36), pdfium.PdfDocument.new()
    ImageDraw.Draw(sheet).multiline_text((150, 150), TEXT, 30, font, spacing=12)
    for number in range(pages):
        scan, jpeg, picture = sheet.copy(), io.BytesIO(), pdfium.PdfImage.new(pdf)
        ImageDraw.Draw(scan).text((800, 60), str(number), 30, font)
        scan.save(jpeg, "JPEG", quality=70)
        picture.load_jpeg(jpeg, inline=True)
        picture.set_matrix(pdfium.PdfMatrix().scale(612, 792))
        page = pdf.new_page(612, 792)
        page.insert_obj(picture)
        page.gen_content()
    pdf.save(path)


def rendering_rate(path: Path) -> float:
    """Pages a second, on one thread, from the file to all that a request needs."""
    start = time.perf_counter()
    with open_source(path) as document:
        for index in range(document.page_count):
            image = document.render(index)
            assert not image.is_blank and image.digest and image.base64
    return document.page_count / (time.perf_counter() - start)


def run(path: Path) -> tuple[float, float]:
    """Pages a second, and this process's peak memory in MiB."""
    with tempfile.TemporaryDirectory() as cache:
        pipeline = ce_core.Pipeline([Remote(name, LATENCY) for name in "abc"], cache=cache, max_concurrency=IN_FLIGHT)
        start = time.perf_counter()
        accepted = sum(page.status == "accepted" for page in pipeline.read(path))
        return accepted / (time.perf_counter() - start), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,  # each peak is its own
    ):
        short, long = Path(folder, "100.pdf"), Path(folder, "1000.pdf")
        list(fresh.map(write_pdf, (short, long), (100, 1000)))
        rendering = fresh.submit(rendering_rate, long).result()
        (_, short_peak), (rate, long_peak) = fresh.map(run, (short, long))
    bound = min(IN_FLIGHT / LATENCY, rendering)
    print(f"rendering {rendering:.1f} pages/s, ideal {IN_FLIGHT / LATENCY:.0f} pages/s")
    print(f"throughput {rate:.1f} pages/s: {rate / bound:.0%} of the lesser")
    print(f"peak memory {short_peak:.0f} MiB at 100 pages, {long_peak:.0f} MiB at 1,000: {long_peak / short_peak:.2f}x")


if __name__ == "__main__":
    main()
