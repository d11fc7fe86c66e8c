"""Choosing the local readers from the languages asked for and the engines at hand: a panel, or one locator."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import rapidocr

from ce_core.engines import networks, tesseract
from ce_core.engines.languages import (
    BUNDLED,
    BUNDLED_DETECTOR,
    HAN,
    LETTERS_LACKING,
    OTHER_MODELS,
    RIGHT_TO_LEFT,
    SCRIPTS,
    Model,
    foreign_letters,
    tesseract_codes,
)
from ce_core.engines.layout.analyser import LayoutAnalyser
from ce_core.engines.layout.detection import find_lines
from ce_core.engines.layout.protocol import LayoutFinder
from ce_core.engines.lines import LineBox, Pixels, text_of, words_of
from ce_core.engines.reader import LocalReader, SharedWork
from ce_core.engines.recogniser import RapidOCR
from ce_core.engines.tesseract import Tesseract
from ce_core.engines.views import Engine, View
from ce_core.formats.ocr_page import OcrPage
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Reading
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import Reader
from ce_core.structure.model import model_identity

log = logging.getLogger("ce_core")

_NEARBY = 0.06  # of a page's text: how far a word may lie from where its place in a model's reading suggests
_RAPIDOCR_MODELS = Path(rapidocr.__file__).parent / "models"


def local_panel(
    use_tesseract: bool | None,
    languages: str | Sequence[str] | None,
    model_folder: str | os.PathLike[str] | None,
    finder: LayoutFinder | None = None,
) -> list[LocalReader]:
    """The panel. See `local_readers` for the arguments."""
    codes = tesseract_codes(languages or ()) or ["eng"]
    model, path = _recogniser(codes, model_folder)
    beyond_rapidocr = [code for code in codes if code not in SCRIPTS or not SCRIPTS[code] <= model.scripts]
    second = _tesseract(codes, use_tesseract)
    if unread := [code for code in beyond_rapidocr if not (second and code in second.languages)]:
        raise ConfigurationError(_how_to_read(unread[0], model_folder))
    beyond_rapidocr += LETTERS_LACKING.intersection(second.languages if second else ())
    right_to_left = bool(SCRIPTS.get(codes[0], frozenset()) & RIGHT_TO_LEFT)
    if finder is None:
        detector = _RAPIDOCR_MODELS / BUNDLED_DETECTOR
        finder = LayoutAnalyser(detector, path, second if beyond_rapidocr else None, right_to_left)
    shared = SharedWork(finder, right_to_left)
    has_work = any(code not in SCRIPTS or code not in beyond_rapidocr for code in codes)
    expects_han = any("Han" in SCRIPTS.get(code, ()) for code in codes)
    first = RapidOCR(path, model.scripts, expects_han) if has_work else None

    setup = f"consensus-ocr {version('consensus-ocr')}, rapidocr {version('rapidocr')}, {model.file}, {'+'.join(codes)}"
    setup += f", layout by {finder.identity}, structure model {model_identity()}"
    if second:
        setup += f", {tesseract.version()} with {'+'.join(second.languages)}"
    # Beside another engine, a third view adds time and no accuracy.
    readers = _readers("rapidocr", first, second, shared, setup)[: 2 if second else None] if first else []
    if second:  # if Tesseract may have to read a page alone, it needs three views to vote
        readers += _readers("tesseract", second, first, shared, setup)[: None if beyond_rapidocr else 1]
    return [replace(reader, guide=readers[0].engine) for reader in readers]


def _readers(name: str, engine: Engine, other: Engine | None, shared: SharedWork, setup: str) -> list[LocalReader]:
    knows_more = other and engine.scripts and not (other.scripts and other.scripts <= engine.scripts)
    return [
        LocalReader(
            name=f"{name}#{number}" if number > 1 else name,
            identity=f"{name} {view} in {setup}",
            shared=shared,
            engine=engine,
            view=view,
            other_engine=other if knows_more else None,
        )
        for number, view in enumerate(engine.views, 1)
    ]


def _recogniser(codes: list[str], model_folder: str | os.PathLike[str] | None) -> tuple[Model, Path]:
    """The recogniser for the first language that needs its own and has it installed, or else the bundled one."""
    folders = [_RAPIDOCR_MODELS] if model_folder is None else [Path(model_folder), _RAPIDOCR_MODELS]
    if model_folder is not None and not folders[0].is_dir():
        raise ConfigurationError(f"model_folder {model_folder} is not a folder")
    for model in [*filter(None, map(_own_model, codes)), BUNDLED]:
        for folder in folders:
            if (folder / model.file).is_file():
                return model, folder / model.file
    raise ConfigurationError(
        f'rapidocr {version("rapidocr")} lacks {BUNDLED.file}; run: pip install "rapidocr==3.10.*"'
    )


def _own_model(code: str) -> Model | None:
    scripts = SCRIPTS.get(code, frozenset()) - BUNDLED.scripts
    return next((model for model in OTHER_MODELS if scripts & model.scripts), None)


def _tesseract(codes: list[str], wanted: bool | None) -> Tesseract | None:
    installed = None if wanted is False else tesseract.installed_languages()
    if installed is None:
        if wanted:
            raise ConfigurationError(
                "the tesseract program is not on PATH; install it, as with: apt install tesseract-ocr"
            )
        return None
    if missing := [code for code in codes if code not in installed]:
        problem = f"Tesseract has no data for {', '.join(missing)}"
        if wanted:
            raise ConfigurationError(f"{problem}; it has {', '.join(sorted(installed))}")
        if all(code in SCRIPTS for code in missing):
            log.warning("%s, so it won't help with that", problem)
    languages = tuple(code for code in codes if code in installed)
    is_known = all(code in SCRIPTS for code in languages)
    scripts = frozenset(script for code in languages for script in SCRIPTS[code]) if is_known else None
    return Tesseract(languages, scripts) if languages else None


def _how_to_read(code: str, model_folder: str | os.PathLike[str] | None) -> str:
    if code not in SCRIPTS:
        return f"unknown language {code!r}: use a code such as fr, fra or chi_sim, or one that Tesseract has data for"
    advice = f"no local engine can read {code}: use Tesseract with its {code} data"
    if model := _own_model(code):
        advice += f", or put RapidOCR's {model.file} in {model_folder or _RAPIDOCR_MODELS}"
    return advice


class Locator:
    """Finds words and turns pages for readers that can do neither, such as vision models.

    It uses the panel's first local reader, whose work is then shared, or else one quick view of RapidOCR.
    """

    def __init__(self, panel: Sequence[Reader]) -> None:
        own = [reader for reader in panel if isinstance(reader, LocalReader)]
        self.reader = own[0] if own else _quick_reader()

    def quarter_turns(self, image: PageImage) -> int:
        """How often the page must be turned anticlockwise to be upright."""
        turns = self.reader.shared.layout(image).quarter_turns
        if turns == 1:  # vertical Chinese or Japanese is turned for the engines, but a model reads it as it stands
            text = self.reader.read(image, "").text
            return 0 if 2 * len(HAN.findall(text)) > len(text) else turns
        return turns

    def read_around(self, image: PageImage, shares: Sequence[float]) -> Reading:
        """A careful reading of only the lines near some places, each given as a share of the page's text."""
        layout, engine = self.reader.shared.layout(image), self.reader.engine
        sizes = np.array([box.length / box.height for box in layout.boxes])
        ends = sizes.cumsum() / max(1, sizes.sum())
        spans = ends.searchsorted([(share - _NEARBY, share + _NEARBY) for share in shares]).tolist()
        # One more line each way: a misread word is found in the print only between two words that were read alike.
        near = {at for first, last in spans for at in range(first - 1, last + 2)}
        lines = [line for at, line in enumerate(layout.lines) if at in near]
        page = OcrPage(1, 1)
        for line, tokens in zip(lines, engine.read(lines, engine.views[0]), strict=True):
            corners = [layout.on_image(*corner) for corner in line.box.corners]
            for word in words_of(tokens):
                page.add(text_of(word), corners, min(token.probability for token in word))
        return page.reading()

    def can_read(self, word: str) -> bool:
        return word.isascii() or not foreign_letters(word, self.reader.engine.scripts or BUNDLED.scripts)


def checking_engines(panel: Sequence[Reader]) -> tuple[Engine, ...]:
    """The engines that check a text layer: the panel's own, or else RapidOCR. Each reads the print just as it is."""
    readers = [reader for reader in panel if isinstance(reader, LocalReader)] or [_quick_reader()]
    engines = dict.fromkeys(reader.engine for reader in readers)
    return tuple(replace(each, looks_again=False) if isinstance(each, RapidOCR) else each for each in engines)


def detected_lines(pixels: Pixels, scale: float) -> list[LineBox]:
    """The lines of text that the detector sees in a picture, which it is shown at this scale."""
    return find_lines(networks.load(_RAPIDOCR_MODELS / BUNDLED_DETECTOR, threads=networks.CORES), pixels, 0, scale)[0]


def _quick_reader() -> LocalReader:
    [reader, *_] = local_panel(use_tesseract=False, languages=None, model_folder=None)
    engine = RapidOCR(_RAPIDOCR_MODELS / BUNDLED.file, BUNDLED.scripts, looks_again=False)
    view = View(stretch=0.5, margin=0.8)  # its text is only matched to other readings, so a slip costs little
    return replace(
        reader, name="locator", identity=f"{view} of {reader.identity}", engine=engine, view=view, guide=None
    )
