"""Reading lines with the Tesseract program."""

import io
import os
import subprocess

import numpy as np
from PIL import Image

from ce_core.readers.local.networks import Pixels
from ce_core.readers.local.recognition import Piece

_BORDER = 10


def read_lines(strips: list[Pixels], languages: str, psm: str = "7") -> list[list[Piece]]:
    lines: list[list[Piece]] = [[] for _ in strips]
    if not strips:
        return lines
    first, *rest = (_framed(strip[..., 0]) for strip in strips)
    tiff = io.BytesIO()
    first.save(tiff, "TIFF", save_all=True, append_images=rest)
    command = [
        "tesseract",
        "-",
        "-",
        "-l",
        languages,
        "--psm",
        psm,
        "--dpi",
        "300",
        "-c",
        "tessedit_create_tsv=1",
        "-c",
        "tessedit_do_invert=0",
    ]
    done = subprocess.run(
        command, input=tiff.getvalue(), capture_output=True, check=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"}
    )
    for row in done.stdout.decode().splitlines()[1:]:
        _, page, *_, left, _, width, _, confidence, word = row.split("\t")
        if word.strip():
            at = int(page) - 1
            start, end = ((x - _BORDER) / strips[at].shape[1] for x in (int(left), int(left) + int(width)))
            lines[at] += [Piece(word.strip(), float(confidence) / 100, start, end), Piece(" ", 1, end, end)]
    return lines


def _framed(grey: Pixels) -> Image.Image:
    if np.median(grey) < grey.mean():
        grey = 255 - grey
    return Image.fromarray(np.pad(grey, _BORDER, constant_values=int(np.percentile(grey, 70))))
