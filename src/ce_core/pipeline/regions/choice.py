"""Which lines of a page the expert is asked about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ce_core.agreement.placing.direction import quarter_turns
from ce_core.model.box import Box
from ce_core.model.consensus import Consensus, Word
from ce_core.model.numbers import is_numeric
from ce_core.model.page import Status
from ce_core.pipeline.options import Settings
from ce_core.pipeline.verdict import LIKELY_WRONG, Verdict

MOST_REGIONS = 30  # more would not stay sharp in one image
_MOST_TEXT = 0.5
_CONTEXT = 3  # words on each side of a doubted one


@dataclass(frozen=True)
class Region:
    """Words in a row on one printed line, with no markup between them."""

    words: Sequence[Word]

    @property
    def start(self) -> int:
        return self.words[0].start

    @property
    def end(self) -> int:
        return self.words[-1].end

    @property
    def box(self) -> Box:
        return Box.union(word.box for word in self.words if word.box)

    def candidates(self, text: str) -> list[str]:
        """The merged text first, then each other way in which a reader has it."""
        readers = dict.fromkeys(name for word in self.words for other in word.alternatives for name in other.readers)
        versions = [text[self.start : self.end]]
        for name in readers:
            version, done = "", self.start
            for word in self.words:
                own = next((other.text for other in word.alternatives if name in other.readers), word.text)
                version, done = version + text[done : word.start] + own, word.end
            versions.append(" ".join(version.split()))
        return list(dict.fromkeys(filter(None, versions)))


def find_regions(verdict: Verdict, settings: Settings) -> list[Region]:
    """None where only the whole page will do: it has no boxes, most of it is in dispute, or some of it is missing."""
    panel = verdict.panel
    if not settings.method.task.covers_page or not all(note.startswith(LIKELY_WRONG) for note in verdict.notes):
        return []
    if verdict.status is Status.ACCEPTED:
        doubted = {word for word in panel.words if word.doubtful and is_numeric(word.text) and not settings.route}
    else:
        doubted = {word for word in panel.words if word.doubtful}
    regions = [Region(words) for line in _lines(panel) for words in _around(doubted, line)]
    is_placed = [bool(region.words[0].box and region.words[-1].box) for region in regions]
    if verdict.status is Status.ACCEPTED:  # nothing else would be done for it
        return [region for region, placed in zip(regions, is_placed, strict=True) if placed][:MOST_REGIONS]
    is_little = sum(region.end - region.start for region in regions) <= _MOST_TEXT * len(panel.text)
    return regions if all(is_placed) and is_little and len(regions) <= MOST_REGIONS else []


def _lines(panel: Consensus) -> Iterator[list[Word]]:
    """A model writes a paragraph as one line, so lines are told by their boxes. A word with none joins the last."""
    turns = quarter_turns(panel.text, panel.words)
    line: list[Word] = []
    last: Box | None = None
    for word in panel.words:
        box = word.box and word.box.turned(-turns)
        is_below = (
            box and last and not (last.top < box.centre[1] < last.bottom or box.top < last.centre[1] < box.bottom)
        )
        if line and (is_below or panel.text[line[-1].end : word.start].strip(" \t")):
            yield line
            line, last = [], None
        line.append(word)
        last = box or last
    if line:
        yield line


def _around(doubted: set[Word], line: list[Word]) -> Iterator[list[Word]]:
    """The stretch of a line that holds its doubted words, with some context that has boxes."""
    if found := [at for at, word in enumerate(line) if word in doubted]:
        first, last = max(0, found[0] - _CONTEXT), min(len(line) - 1, found[-1] + _CONTEXT)
        first = next((at for at in range(first, found[0]) if line[at].box), found[0])
        last = next((at for at in range(last, found[-1], -1) if line[at].box), found[-1])
        yield line[first : last + 1]
