"""Pages as the product sees them, each with the truth about its words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ce_core.engines.digital.assembling import words_of
from ce_core.engines.digital.pictures import leftovers_of
from ce_core.engines.digital.text import DigitalText
from ce_core.model.numbering import numbering_of
from ce_core.pages.source import OpenSource
from ce_core.structure.page import Phrase, PrintedPage, PrintedParagraph, PrintedWord, TurnedText
from ce_core.structure.wording import is_marker
from training.document import Truth, truth_of


@dataclass
class Example:
    """A word that is not among the `truths` teaches nothing."""

    page: PrintedPage
    truths: Mapping[PrintedWord, Truth]

    @property
    def is_scan(self) -> bool:
        return not any(line.style.weight for line in self.page.lines)

    def changed(self, change: Callable[[Phrase], Iterable[tuple[PrintedWord, PrintedWord]]]) -> "Example":
        """`change` gives the words that replace a line's, each after the word that it comes from."""
        sources: dict[PrintedWord, PrintedWord] = {}

        def rebuilt(page: PrintedPage) -> PrintedPage:
            lines = {line: {new: old for old, new in change(line)} for line in page.lines}
            sources.update(pair for words in lines.values() for pair in words.items())
            phrases = {line: Phrase([*words]) for line, words in lines.items() if words}
            paragraphs = [
                PrintedParagraph([phrases[line] for line in own if line in phrases], kind)
                for own, kind in page.paragraphs
            ]
            turned = [(rebuilt(each.page), each.places) for each in page.turned]
            return replace(
                page,
                paragraphs=[paragraph for paragraph in paragraphs if paragraph.lines],
                bullets={phrases[line]: x for line, x in page.bullets.items() if line in phrases},
                turned=[
                    TurnedText(own, {word: places[sources[word]] for word in words_on(own)}) for own, places in turned
                ],
            )

        page = rebuilt(self.page)
        return Example(page, {new: self.truths[old] for new, old in sources.items() if old in self.truths})


def words_on(page: PrintedPage) -> list[PrintedWord]:
    return [
        word for each in (page, *(turned.page for turned in page.turned)) for line in each.lines for word in line.words
    ]


def without_runs(example: Example) -> Example:
    """A word's `run` holds all its glyphs or pixels, which need not be stored."""
    runs: dict[object, int] = {}
    return example.changed(lambda line: ((w, replace(w, run=runs.setdefault(w.run, len(runs)))) for w in line.words))


def printed_page(source: OpenSource, index: int) -> PrintedPage | None:
    page = source.render(index, digital=True).digital
    return DigitalText(page, leftovers_of(page, words).words).printed if page and (words := words_of(page)) else None


def typeset_example(page: PrintedPage, truths: Sequence[Truth]) -> Example:
    """Reads each word's truth from its colour, and gives the word the colour that its style asked for."""
    found = {word: truth for word in words_on(page) if (truth := truth_of(word.style.red, word.style.blue, truths))}
    _part_columns(found, {word for line in page.lines for word in line.words})

    def restyled(word: PrintedWord) -> PrintedWord:
        truth, style = found.get(word), word.style
        red, green, blue = truth.colour if truth else (0, 0, 0)
        if truth and truth.is_bold:  # a browser thickens a font that has no bold, and its PDF does not say so
            style = style._replace(weight=700, stroke=style.size * 700 / 400)
        return replace(word, style=style._replace(red=red - green, blue=blue - green), tag=None)

    return without_runs(Example(page, found).changed(lambda line: ((word, restyled(word)) for word in line.words)))


def _part_columns(truths: dict[PrintedWord, Truth], level: set[PrintedWord]) -> None:
    """The part of a paragraph that goes on in the next column is a block of its own."""
    blocks = defaultdict(list)
    for word, truth in truths.items():
        if word.position is not None and word in level and truth.kind not in ("table", "figure", "formula"):
            blocks[truth].append(word)
    for truth, words in blocks.items():
        lowest, block = -1e9, truth.block
        for word in sorted(words, key=lambda word: word.position):
            if word.y < lowest - 2 * word.size:
                lowest, block = word.y, block + 0.1
            lowest, truths[word] = max(lowest, word.y), truth._replace(block=block)


def bookmarked_example(page: PrintedPage) -> Example:
    """A real page, of which only this is known: its bookmarks name headings, and plain running text is paragraphs."""
    body = Counter(word.style for word in words_on(page)).most_common(1)[0][0]
    truths: dict[PrintedWord, Truth] = {}
    for number, (lines, _) in enumerate(page.paragraphs):
        first = lines[0]
        stands_out = first.style != body and first.style.size > 0.85 * body.size and first.y > page.height / 12
        if stands_out and page.bookmark_depth(first.text):
            truths |= dict.fromkeys(first.words, Truth("heading", number + 0.5))
            lines = lines[1:]
        if len(lines) > 1 and all(line.style == body and not is_marker(line.words[0].text) for line in lines):
            is_prose = not numbering_of(lines[0].text)[0] and all(len(line.words) > 8 for line in lines[:-1])
            truths |= {word: Truth("paragraph", number) for line in lines for word in line.words if is_prose}
    return without_runs(Example(replace(page, bookmarks={}), truths))
