"""RapidOCR's recogniser: reading one line with the network, and the engine that reads a page's lines with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import ClassVar

import numpy as np

from ce_core.engines import networks
from ce_core.engines.amounts import look_again
from ce_core.engines.languages import HAN
from ce_core.engines.lines import CERTAIN, Floats, LineBox, Pixels, Token, legibility
from ce_core.engines.views import LineImage, View

_FRAME = 8  # the network gives one distribution over its alphabet for so many pixels of width
_NARROWEST = 96  # pixels; in a narrower strip the network misses lone digits and signs
_LEAST_SPACE = 0.1  # the network underrates spaces, so this probability between two letters is enough for one


@dataclass(frozen=True)
class RapidOCR:
    """The engine.

    Attributes:
        expects_han: Chinese or Japanese was asked for. Otherwise the page must have a clear word in them.
        looks_again: Read doubted numbers and stray Chinese characters a second time.
    """

    model: Path
    scripts: frozenset[str]
    expects_han: bool = False
    looks_again: bool = True
    views: ClassVar = (
        View(stretch=0.8),
        View(stretch=0.55, margin=0.8, clean=True),
        View(stretch=0.68, margin=0.95, clean=True, blur=0.7),
    )

    def read(self, lines: Sequence[LineImage], view: View) -> list[list[Token]]:
        recogniser = Recogniser(self.model, in_integers=view.is_quick)
        first_looks = networks.on_all_cores(lambda line: recogniser.read(*line, view), lines)
        if not self.looks_again:
            return first_looks
        # Stars, rules and scribbles look like Chinese characters.
        without_han = not (self.expects_han or any(map(_has_han_word, first_looks)))

        def finish(at: int) -> list[Token]:
            (page, box), tokens = lines[at], first_looks[at]
            read = partial(recogniser.read, page, without_han=without_han)
            return look_again(read(box, view) if without_han and _has_stray_han(tokens) else tokens, box, view, read)

        return networks.on_all_cores(finish, range(len(lines)))


def _has_han_word(tokens: list[Token]) -> bool:
    sure = [token.text if token.probability >= CERTAIN and HAN.match(token.text) else "" for token in tokens]
    return any(first and second and first != second for first, second in pairwise(sure))


def _has_stray_han(tokens: list[Token]) -> bool:
    """A sentence may quote one clear Chinese character. Several that form no word are a row of stars."""
    han = [token.probability for token in tokens if HAN.match(token.text)]
    return len(han) > 1 or min(han, default=1) < CERTAIN


class Recogniser:
    """The network that turns the picture of a line into characters."""

    def __init__(self, model: Path, *, in_integers: bool = False) -> None:
        self._network = networks.load(model, in_integers=in_integers)
        self._alphabet = self._network.alphabet

    def read(self, page: Pixels, box: LineBox, view: View, *, without_han: bool = False) -> list[Token]:
        strip = view.crop(page, box)
        padding = max(_FRAME + -strip.shape[1] % _FRAME, _NARROWEST - strip.shape[1])
        frames = self._network(np.pad(strip, ((0, 0), (0, padding), (0, 0)), constant_values=128))  # as in training
        if without_han:
            frames *= _is_not_han(self._network)
        return self._decode(frames, _FRAME / strip.shape[1])

    def glance(self, page: Pixels, box: LineBox) -> list[Token]:
        """A reading for decisions about the layout. It takes no part in the vote."""
        return self.read(page, box, RapidOCR.views[0])

    def confidence(self, page: Pixels, box: LineBox) -> float:
        """The mean probability of the characters that are read in the box; 0 if none are."""
        return fmean([token.probability for token in self.glance(page, box) if not token.text.isspace()] or [0])

    def legibility_in_a_mirror(self, page: Pixels, box: LineBox) -> float:
        mirrored = replace(box, x=page.shape[1] - 1 - box.x, angle=-box.angle)
        return legibility(box, [token for token in self.glance(page[:, ::-1], mirrored) if token.text.isalnum()])

    def _decode(self, frames: Floats, step: float) -> list[Token]:
        """CTC decoding: a run of frames with the same likeliest class is one character, and class 0 is no character."""
        best = frames.argmax(axis=1)
        runs = pairwise([*np.flatnonzero(np.diff(best, prepend=-1)).tolist(), len(best)])
        space = len(self._alphabet) - 1
        found = [(int(best[start]), start, end) for start, end in runs if best[start] not in (0, space)]
        tokens = []
        for (character, start, end), (following, resumes, _) in pairwise([*found, (0, len(best), 0)]):
            gap = range(end, resumes)
            # If the network nearly wrote another character in the gap that follows, this character is doubted too.
            harmless = {0, character, following, space}
            nothing_missed = min((sum(frames.item(at, each) for each in harmless) for at in gap), default=1)
            probability = min(max(frames.item(at, character) for at in range(start, end)), nothing_missed)
            tokens.append(Token(self._alphabet[character], probability, start * step, end * step))
            is_mid_word = (self._alphabet[character] + self._alphabet[following]).isalnum()
            if any(best[at] == space or (is_mid_word and frames.item(at, space) >= _LEAST_SPACE) for at in gap):
                tokens.append(Token(" ", 1, end * step, resumes * step))
        return tokens


@cache
def _is_not_han(network: networks.Network) -> Floats:
    return np.array([not HAN.match(character) for character in network.alphabet], np.float32)
