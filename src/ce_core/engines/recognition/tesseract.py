"""Reading lines with the Tesseract program. Unlike its Python bindings, it is safe in threads and crashes alone."""

import io
import math
import os
import shutil
import subprocess
from collections.abc import Sequence
from itertools import chain

import numpy as np
from PIL import Image

from ce_core.engines import networks
from ce_core.engines.networks import Pixels
from ce_core.engines.recognition.view import Token
from ce_core.model.text import UNSPACED

_BORDER = 10
_FEWEST_LINES, _MOST_LINES = 10, 200  # in one run of the program
_TIMEOUT = 600
_ONE_LINE_EACH = ["--psm", "7", "--dpi", "300", "-c", "tessedit_create_tsv=1", "-c", "tessedit_do_invert=0"]


def installed_languages() -> set[str] | None:
    """None if there is no Tesseract."""
    return set(_run(["--list-langs"]).splitlines()[1:]) if shutil.which("tesseract") else None


def version() -> str:
    return _run(["--version"]).partition("\n")[0].strip()


def read_lines(strips: list[Pixels], languages: Sequence[str]) -> list[list[Token]]:
    """The words of each strip, which shows black print on white."""
    share = int(np.clip(math.ceil(len(strips) / networks.CORES), _FEWEST_LINES, _MOST_LINES))
    batches = [strips[at : at + share] for at in range(0, len(strips), share)]
    return list(chain.from_iterable(networks.on_all_cores(lambda batch: _read_batch(batch, languages), batches)))


def _read_batch(strips: list[Pixels], languages: Sequence[str]) -> list[list[Token]]:
    """The strips go in as the pages of one TIFF, since starting the program is slow."""
    first, *rest = (_framed(strip[..., 0]) for strip in strips)
    tiff = io.BytesIO()
    first.save(tiff, "TIFF", save_all=True, append_images=rest)
    table = _run(["-", "-", "-l", "+".join(languages), *_ONE_LINE_EACH], tiff.getvalue())
    lines: list[list[Token]] = [[] for _ in strips]
    for row in table.splitlines()[1:]:
        _, page, *_, left, _, width, _, confidence, word = row.split("\t")
        if word := word.strip():
            line, strip = lines[int(page) - 1], strips[int(page) - 1]
            start, end = ((x - _BORDER) / strip.shape[1] for x in (int(left), int(left) + int(width)))
            if line and not (UNSPACED.match(line[-1].text[-1]) and UNSPACED.match(word)):
                line.append(Token(" ", 1, start, start))
            line.append(Token(word, max(0, float(confidence)) / 100, start, end))
    return lines


def _framed(grey: Pixels) -> Image.Image:
    return Image.fromarray(np.pad(grey, _BORDER, constant_values=int(np.percentile(grey, 70))))


def _run(arguments: list[str], data: bytes = b"") -> str:
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}  # its threads spin, and the other readers need the cores
    done = subprocess.run(["tesseract", *arguments], input=data, capture_output=True, env=one_thread, timeout=_TIMEOUT)
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"tesseract ended with status {done.returncode}: {last_words}")
    return done.stdout.decode(errors="replace")
