"""With `trust_text`: whether a page can be taken from its text layer, and the page's text if so."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from threading import Lock
from typing import TYPE_CHECKING

from ce_core.engines.digital.assembling import words_of
from ce_core.engines.digital.cutouts import Cutout, Picture, pictures_with_text
from ce_core.engines.digital.fonts import Finding, FontChecker
from ce_core.engines.digital.pictures import leftovers_of
from ce_core.engines.digital.second_reading import cut_off, with_evidence
from ce_core.engines.digital.text import DigitalText
from ce_core.engines.digital.words import SetWord, main_angle
from ce_core.model.box import Box
from ce_core.model.consensus import Consensus
from ce_core.model.display import dollars
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.page import PageResult
from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.model.secrets import without_url_secrets
from ce_core.model.text import ILLEGIBLE, UNSPACED, quoted
from ce_core.pages.digital import DigitalPage
from ce_core.pages.image import PageImage
from ce_core.readers.text_layer import TextLayer

if TYPE_CHECKING:
    from ce_core.engines.views import Engine

log = logging.getLogger("ce_core")

_FEW = 0.05  # the share of a page's letters, such as those of a quotation, that may be in fonts that can't be checked
_MOSTLY_SUSPECT = 0.5  # beyond this share of a page's letters, reading the page is better than reading its words
_SHORT_TEXT = 200  # in glyphs: a stamp or a running header


@dataclass(frozen=True)
class Layer:
    """A page's text layer, after it was checked against the print.

    Attributes:
        marks: The page's other ink, which may hold text.
        engine: The one that reads figures; None if there is no engine, and so nothing was checked.
        cut_off: The words beside a glyph that shows, but is not among the page's characters.
        fault: Why the panel must read the page; None if nothing speaks against the layer.
    """

    page: DigitalPage
    words: list[SetWord]
    marks: Sequence[Box] = ()
    engine: "Engine | None" = None
    cut_off: Sequence[SetWord] = ()
    fault: str | None = None

    @classmethod
    def of(cls, image: PageImage, engines: Sequence["Engine"]) -> "Layer | None":
        """None if the page shows no text of its own. Without `engines`, only the layer's codes are looked at."""
        if not ((page := image.digital) and (words := words_of(page))):
            return None
        if fault := _plain_fault(words, image):
            return cls(page, words, fault=fault)
        if not engines:
            words, marks = leftovers_of(page, words)
            fault = "it has pictures, and no local engine to read them" if marks else None
            return cls(page, words, marks, fault=_garbled([word for word in words if ILLEGIBLE in word.text]) or fault)
        checker: FontChecker = page.memory.setdefault((FontChecker, *engines), FontChecker(engines))
        checker.check([word for word in words if word.formula is None], page)  # a formula is doubtful in any case
        suspect = [word for word in words if word.finding == Finding.SUSPECT]
        if _length(suspect) > _MOSTLY_SUSPECT * _length(words):
            return cls(page, words, fault=_garbled(suspect))
        words, marks = leftovers_of(page, words)
        words = with_evidence(words, page, checker)
        return cls(page, words, marks, engines[0], cut_off(words, page))

    def consensus(self, image: PageImage, read: Callable[[PageImage], PageResult]) -> Consensus | str:
        """The page's text, or else why the panel must read the page. `read` gives the local panel's reading."""
        if self.fault:
            return self.fault
        angle = main_angle(self.words)
        pictures = list(pictures_with_text(self.marks, self.page, self.engine, angle)) if self.engine else []
        of_text = [picture.box for picture in pictures if picture.words is None]
        cutout = Cutout.of(self.page, image, of_text) if of_text else None
        result = self._read(cutout, read) if cutout else None
        readings = list(result.readings.values()) if result else []
        has_failed = readings and all(each.outcome in (Outcome.FAILED, Outcome.SKIPPED) for each in readings)
        if has_failed or (result and not all(word.box for word in result.words)):
            return "the local engines could not read its pictures"
        pasted = list(cutout.words(result, self.page, angle)) if cutout and result else []
        labels = [word for picture in pictures for word in picture.words or ()]
        if _length([*pasted, *labels]) > 3 * _length(self.words):
            return "most of the page's text is in pictures or curves"
        figures = tuple(picture.box for picture in pictures if picture.is_figure and picture.words)
        figures += tuple(map(cutout.on_page, result.figures)) if cutout and result else ()
        text, words, blocks = DigitalText(self.page, [*self.words, *pasted, *labels], figures).written()

        # Pictures of text count by their share of the page's text, as they would in a scan of the whole page.
        running = [word for word in pasted if not word.figure_among(figures)]
        own, other = _length(self.words), _length(running)
        delta = other / (own + other) * (1 if result.delta is None else result.delta) if result else 0.0
        unread = other / max((each.coverage for each in readings if each.coverage), default=1.0) - other
        coverage = round(1 - unread / (own + other + unread), 3)
        notes = [doubt for doubt in result.doubts if doubt.cause is Cause.READERS_NOTE] if result and running else []
        unchecked = _length([word for word in self.words if not word.verdict])
        is_checked = unchecked <= _FEW * own
        checked = self._what_was_checked(unchecked, len(pasted) + len(labels))
        return Consensus(
            text=text,
            delta=delta if is_checked else None,
            confidence=fmean(word.confidence or 0 for word in words) if is_checked else None,
            entropies={},
            weights={TextLayer.name: 1.0},
            words=words,
            structure=blocks,
            readings={TextLayer.name: Reading(text, kind="stored", coverage=coverage, figures=figures)},
            doubts=(Doubt(Cause.TRUSTED_TEXT, checked, holds=False), *notes, *self._remarks(pictures)),
        )

    def _read(self, cutout: Cutout, read: Callable[[PageImage], PageResult]) -> PageResult:
        """A picture that recurs, such as a letterhead, is read once for the file."""
        key = Cutout, cutout.image.digest
        result: PageResult = self.page.memory.get(key) or read(cutout.image)
        if len(result.text) < _SHORT_TEXT:  # a long file's larger pictures would fill the memory
            self.page.memory[key] = result
        return result

    def _remarks(self, pictures: Sequence[Picture]) -> Iterator[Doubt]:
        if self.cut_off:
            words = ", ".join(quoted(word.text) for word in self.cut_off[:5])
            yield Doubt(Cause.READERS_NOTE, f"a character beside {words} is cut off, or has no text", holds=False)
        for picture in pictures:
            if picture.is_doubtful:
                yield Doubt(Cause.READERS_NOTE, "some text in a picture is unclear", box=picture.box, holds=False)

    def _what_was_checked(self, unchecked: int, words_in_pictures: int) -> str:
        if not self.engine:
            return "it was not checked against the print, which needs the `local` extra"
        sure = sum(word.verdict is not None and not word.verdict.doubtful for word in self.words)
        parts = [f"two readings and the print confirm {sure:,} of its {_count(len(self.words), 'word')}"]
        if unchecked:
            parts.append("no local engine reads the script of some (see `languages`)")
        if words_in_pictures:
            parts.append(f"the local engines read {_count(words_in_pictures, 'word')} in pictures")
        return "; ".join(parts)


@dataclass
class Savings:
    """What a pipeline without `trust_text` has spent on digital pages. That option would save up to so much.

    Attributes:
        usage: Of the panel and the expert together.
    """

    pages: int = 0
    usage: Usage = field(default_factory=Usage)
    _lock: Lock = field(default_factory=Lock, repr=False, compare=False)

    def add(self, page: PageResult) -> None:
        used = sum(page.usage.values(), Usage())
        with self._lock:
            self.pages, self.usage = self.pages + 1, self.usage + used
        if used.calls:
            message = "Page %d of %r is digital: trust_text=True may save its %s"
            log.info(message, page.index + 1, without_url_secrets(page.source), _spent(used))

    def hint(self, option: str) -> str | None:
        """None if there was nothing to save, as when every reading came from the cache."""
        if not self.usage.calls:
            return None
        pages = "1 page was" if self.pages == 1 else f"{self.pages:,} pages were"
        saved = f"would have saved up to {_spent(self.usage)}"
        return f"{pages} digital. {option} takes such pages from their own text, and {saved}."


def _spent(usage: Usage) -> str:
    return _count(usage.calls, "reading") + (f" and {dollars(usage.cost)}" if usage.cost else "")


def _plain_fault(words: Sequence[SetWord], image: PageImage) -> str | None:
    """What speaks against a layer before any of the print is read."""
    if _length(words) < _SHORT_TEXT and not image.is_digital:
        return "most of the page is a picture"
    in_file_order = sorted((word for word in words if len(word.glyphs) == 1), key=lambda word: word.glyphs[0].run)
    if 2 * sum(map(_is_stacked, pairwise(in_file_order))) > _length(words):
        return "its text is written vertically"
    return None


def _garbled(words: Sequence[SetWord]) -> str | None:
    """A fault that names the font of most of these words, if there are any."""
    fonts = Counter(glyph.typeface.font.rpartition("+")[2].partition("/")[0] for word in words for glyph in word.glyphs)
    return f"the codes of the font {fonts.most_common(1)[0][0]}".rstrip() + " are garbled" if fonts else None


def _length(words: Sequence[SetWord]) -> int:
    return sum(len(word.text) for word in words)


def _is_stacked(pair: tuple[SetWord, SetWord]) -> bool:
    above, below = pair
    is_below = abs(above.left - below.left) < above.size / 2 and 0 < below.baseline - above.baseline < 1.5 * above.size
    return is_below and bool(UNSPACED.match(above.text))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
