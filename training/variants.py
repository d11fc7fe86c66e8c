"""One typeset page in many guises: stretched, cropped, scanned, drawn in another order, or tagged and bookmarked."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ce_core.model.blocks import BlockKind, Tag
from ce_core.structure.cells import frame_around
from ce_core.structure.page import Frame, Phrase, PrintedWord, Rule, Rules, title_key
from ce_core.structure.segments import Segment
from training.clutter import on_lined_paper, with_pictures, with_specks
from training.corpus import load
from training.document import Dice
from training.examples import Example, words_on
from training.scans import blurred

# For each kind, the share of tagged files whose authors use its style. The others leave it a plain paragraph.
_STYLED = {"heading": 0.5, "item": 0.75, "table": 0.9, "caption": 0.3, "footnote": 0.5, "figure": 0.3, "code": 0.1}
_REAL_SCAN = 2  # what a page that the engines really read weighs, beside one that is only made to look so


def variants(paths: Sequence[Path]) -> Iterator[tuple[Example, float]]:
    """Each page as a digital page, as a scan, or as both, with its weight."""
    for path in paths:
        dice = Dice(path.name)
        for example in (each for each in load(path) if each.page.lines):
            if example.is_scan:
                yield _worn(example, dice), _REAL_SCAN
                continue
            if dice.chance(0.3) and not example.page.turned:
                by = dice.uniform(0.9, 1.6) if dice.chance(0.35) else 1
                example = _stretched(example, by, margin=dice.uniform(-0.02, 0.14) * example.page.height)
            if dice.chance(0.1) and not example.page.turned:
                example = _cropped(example, dice)
            if is_blurred := dice.chance(0.4):
                yield _worn(blurred(example, dice), dice), 1
            if not is_blurred or dice.chance(0.4):
                yield _digital(example, dice), 1


def _stretched(example: Example, by: float, margin: float) -> Example:
    """With all heights times `by`, and with more margin above and below."""
    page = example.page

    def moved(y: float) -> float:
        return margin + y * by

    rules = Rules(
        [rule._replace(at=moved(rule.at)) for rule in page.rules.across],
        [Rule(at, moved(start), moved(end)) for at, start, end in page.rules.down],
    )
    drawings = [Frame(left, moved(top), right, moved(bottom)) for left, top, right, bottom in page.drawings]
    page = replace(page, height=moved(page.height) + margin, rules=rules, drawings=drawings)
    return Example(page, example.truths).changed(lambda line: ((w, replace(w, y=moved(w.y))) for w in line.words))


def _cropped(example: Example, dice: Dice) -> Example:
    """With only a few of its blocks, such as one table. The page then shows little of its body text."""
    blocks = sorted({int(truth.block) for truth in example.truths.values()})
    kept = blocks[dice.randint(0, len(blocks) // 2) :][: dice.randint(1, 6)]
    words = {word for word, truth in example.truths.items() if int(truth.block) in kept}
    if not words:
        return example
    frame, page = frame_around([Segment.level(Phrase([word]), 0) for word in words], margin=30), example.page
    drawings = [each for each in page.drawings if each.top < frame.bottom and each.bottom > frame.top]
    cropped = Example(replace(page, rules=page.rules.within(frame), drawings=drawings), example.truths)
    return cropped.changed(lambda line: ((word, word) for word in line.words if word in words))


def _digital(example: Example, dice: Dice) -> Example:
    """A file of one page has no body text beyond it, an excerpt opens without a title, and a chapter has one."""
    page = example.page
    body_size = page.body_size if dice.chance(0.6) else None
    page = replace(page, body_size=body_size, is_first=dice.chance(0.8 if page.is_first else 0.12))
    example = Example(page, example.truths)
    shares = {_in_tall_cells: 0.15, _redrawn: 0.2, _tagged: 0.25, _bookmarked: 0.2, with_pictures: 0.2}
    for change, share in shares.items():
        example = change(example, dice) if dice.chance(share) else example
    return example


def _worn(example: Example, dice: Dice) -> Example:
    for change, share in ((with_specks, 0.25), (on_lined_paper, 0.04)):
        example = change(example, dice) if dice.chance(share) and example.page.lines else example
    return example


def _tagged(example: Example, dice: Dice) -> Example:
    """With tags as word processors write them. Some files tag each line apart, or lay a page out as one table."""
    styled = {kind for kind, share in _STYLED.items() if dice.chance(share)}
    slips, is_by_line, is_laid_out = dice.pick(0, 0.03, 0.1, 0.2), dice.chance(0.12), dice.chance(0.06)

    @cache
    def block_tag(kind: BlockKind, block: int) -> Tag:
        if dice.chance(slips):  # the wrong style, or a line break in place of a new paragraph
            return Tag(dice.pick("paragraph", "paragraph", "heading", "item"), block - dice.chance(0.4))
        return Tag(kind if kind in styled else "paragraph", block)

    def tag_of(word: PrintedWord) -> Tag | None:
        if not (truth := example.truths.get(word)) or truth.kind == "header":
            return None
        tag = block_tag(truth.kind, int(truth.block))
        if tag.kind == "table":
            return tag._replace(row=1 + truth.rows[0], cell=1 + 100 * truth.rows[0] + truth.columns[0])
        if is_laid_out:
            return Tag("table", 0, 1 + tag.block // 3, 1 + tag.block // 2)
        is_a_line = is_by_line or truth.kind in ("table", "code")
        return tag._replace(block=-round(word.y)) if is_a_line and tag.kind == "paragraph" else tag

    return example.changed(lambda line: ((word, replace(word, tag=tag_of(word))) for word in line.words))


def _bookmarked(example: Example, dice: Dice) -> Example:
    """With a bookmark for some or all of its headings. A running line or a caption may have a bookmark's words too."""
    texts, shares = defaultdict(list), {"heading": dice.pick(1, 1, 0.5), "header": 0.15, "caption": 0.1}
    for word, truth in example.truths.items():
        texts[truth].append(word.text)
    titles = (title_key("".join(own)) for truth, own in texts.items() if dice.chance(shares.get(truth.kind, 0.003)))
    return Example(replace(example.page, bookmarks=dict.fromkeys(filter(None, titles), 1)), example.truths)


def _in_tall_cells(example: Example, dice: Dice) -> Example:
    """As if several rows were typed into one cell: between two rules, a table is then drawn column by column."""
    levels, truths = sorted(rule.at for rule in example.page.rules.across), example.truths
    words = [word for word in words_on(example.page) if word in truths and truths[word].kind == "table"]
    words.sort(key=lambda word: (truths[word].block, bisect(levels, word.y), truths[word].columns, word.position or 0))
    positions = dict(zip(words, sorted(word.position or 0 for word in words), strict=True))
    return example.changed(
        lambda line: ((word, replace(word, position=positions.get(word, word.position))) for word in line.words)
    )


def _redrawn(example: Example, dice: Dice) -> Example:
    """The page as other programs would draw it: line by line, or block by block in any order."""
    words, blocks = words_on(example.page), defaultdict(dice.random)
    if dice.chance(0.5):
        words.sort(key=lambda word: (round(word.y / 6), word.x))
    else:
        words.sort(
            key=lambda word: (blocks[word in example.truths and example.truths[word].block // 3], word.position or 0)
        )
    positions = {word: at for at, word in enumerate(words)}
    return example.changed(lambda line: ((word, replace(word, position=positions[word])) for word in line.words))
