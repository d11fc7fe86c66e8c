"""Reading one line with RapidOCR's recogniser."""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

from ce_core.engines import networks
from ce_core.engines.languages import HAN
from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Floats, Network, Pixels
from ce_core.engines.recognition.view import Token, View, mean_probability

_FRAME = 8  # the network gives one distribution over its alphabet for so many pixels of width
_PADDING = 128  # as in training
_NARROWEST = 96  # on less, it misses lone digits and signs
_SPACE = 0.1  # the network is shy of spaces: where it gives one this much between letters, there is one
_GLANCE = View(stretch=0.8)


class Recogniser:
    def __init__(self, model: Path) -> None:
        self._network = networks.load(model)
        self._alphabet = self._network.alphabet

    def read(self, page: Pixels, box: LineBox, view: View, *, without_han: bool = False) -> list[Token]:
        """The characters in the box."""
        strip = view.crop(page, box)
        padding = max(_FRAME + -strip.shape[1] % _FRAME, _NARROWEST - strip.shape[1])
        padded = np.pad(strip, ((0, 0), (0, padding), (0, 0)), constant_values=_PADDING)
        frames = self._network(padded)
        if without_han:
            frames[:, _han_classes(self._network)] = 0
        return self._decode(frames, _FRAME / strip.shape[1])

    def glance(self, page: Pixels, box: LineBox) -> list[Token]:
        """A reading for decisions about the layout. It has no vote."""
        return self.read(page, box, _GLANCE)

    def legibility(self, page: Pixels, box: LineBox) -> float:
        """The mean probability of what can be read in the box; 0 if nothing can."""
        return fmean([p.probability for p in self.glance(page, box) if not p.text.isspace()] or [0])

    def legibility_in_a_mirror(self, page: Pixels, box: LineBox) -> float:
        mirrored = replace(box, x=page.shape[1] - 1 - box.x, angle=-box.angle)
        return mean_probability(box, [token for token in self.glance(page[:, ::-1], mirrored) if token.text.isalnum()])

    def _decode(self, frames: Floats, step: float) -> list[Token]:
        """Each run of frames with the same likeliest class is one character. Class 0 stands between characters."""
        best = frames.argmax(axis=1)
        runs = pairwise([*np.flatnonzero(np.diff(best, prepend=-1)).tolist(), len(best)])
        space = len(self._alphabet) - 1
        found = [(int(best[start]), start, end) for start, end in runs if best[start] not in (0, space)]
        tokens = []
        for (character, start, end), (following, resumes, _) in pairwise([*found, (0, len(best), 0)]):
            gap = range(end, resumes)
            # A character that was nearly written in the gap that follows, and then left out, is a doubt too.
            harmless = {0, character, following, space}
            nothing_missed = min((sum(frames.item(at, each) for each in harmless) for at in gap), default=1)
            probability = min(max(frames.item(at, character) for at in range(start, end)), nothing_missed)
            tokens.append(Token(self._alphabet[character], probability, start * step, end * step))
            is_mid_word = (self._alphabet[character] + self._alphabet[following]).isalnum()
            if any(best[at] == space or (is_mid_word and frames.item(at, space) >= _SPACE) for at in gap):
                tokens.append(Token(" ", 1, end * step, resumes * step))
        return tokens


@cache
def _han_classes(network: Network) -> list[int]:
    return [at for at, character in enumerate(network.alphabet) if HAN.match(character)]
