"""Writing out the winners of a vote, with the readings' lines, tables, formulas and emphasis."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Ints, stretches
from ce_core.agreement.folding.alphabet import BLANK, NOTHING, Alphabet
from ce_core.agreement.folding.markup import breaks_line, has_padding, is_frame, without_padding
from ce_core.agreement.folding.notations import is_notation
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.markup import AlignedMarkup, choose_markup
from ce_core.agreement.voting.tables import frame


class MergedText(NamedTuple):
    """A text, and for each column its key there and where that stands in the text."""

    text: str
    keys: Ints
    starts: Ints
    ends: Ints


def verbatim(aligned: AlignedReadings, row: int) -> MergedText:
    reading, columns = aligned.alignment.rows[row], aligned.alignment.columns[row]
    starts, ends = np.zeros((2, aligned.alignment.width), np.intp)
    starts[columns], ends[columns] = reading.starts, reading.ends
    return MergedText(reading.text, aligned.alignment.keys[row], starts, ends)


def write(aligned: AlignedReadings, winners: Ints, unwanted: Collection[str] = ()) -> MergedText:
    alignment, alphabet = aligned.alignment, aligned.alignment.alphabet
    glyphs = alignment.glyphs[winners, np.arange(alignment.width)]
    marks = choose_markup(aligned, alphabet.keys(glyphs), unwanted)
    for row, markup, span in marks:
        if markup.kind == "formula":  # a splice of two formulas may not parse
            glyphs[span] = alignment.glyphs[row, span]
    _fill_gaps(aligned, glyphs)
    _spell_out(aligned, glyphs, marks)
    marks = _with_frames(aligned, glyphs, marks)
    _join_gaps(alphabet, glyphs)

    keys, pieces = alphabet.keys(glyphs), alphabet.write(glyphs)
    openers, closers = apply_markup(aligned, keys, pieces, marks)
    if any(mark.markup.kind == "table" for mark in marks) and not _keeps_padding(aligned, unwanted):
        pieces = [without_padding(piece) if len(piece) > 1 and is_frame(piece) else piece for piece in pieces]
        openers, closers = ({at: without_padding(text) for at, text in side.items()} for side in (openers, closers))
    return _assemble(keys, pieces, openers, closers)


def _with_frames(aligned: AlignedReadings, glyphs: Ints, marks: list[AlignedMarkup]) -> list[AlignedMarkup]:
    """A table may grow by the rows that its reading lacks, but not into the next table."""
    tables = sorted((mark for mark in marks if mark.markup.kind == "table"), key=lambda mark: mark.span.start)
    framed: list[AlignedMarkup] = []
    for table, stop in zip(tables, [*(each.span.start for each in tables[1:]), aligned.alignment.width], strict=False):
        start = min(framed[-1].span.stop + 1 if framed else 1, table.span.start)
        framed.append(frame(aligned, glyphs, table, range(start, max(stop - 1, table.span.stop))))
    return framed + [mark for mark in marks if mark.markup.kind != "table"]


def _fill_gaps(aligned: AlignedReadings, glyphs: Ints) -> None:
    """Break the lines as the row with the usual number of them does. Frames are for adopted tables only."""
    alignment, alphabet = aligned.alignment, aligned.alignment.alphabet
    rows = [row for row in aligned.ranking if aligned.can_vote[row]]
    lines = [int(alignment.rows[row].line_breaks.sum()) for row in rows]
    gaps = np.flatnonzero(alphabet.keys(glyphs) == BLANK)
    written = alignment.glyphs[:, gaps]
    usual = [row for row, count in zip(rows, lines, strict=True) if count == sorted(lines)[len(lines) // 2]]
    model = max(usual, key=lambda row: np.count_nonzero(written[rows] == written[row]))
    for row in [*reversed(rows), model]:
        own = gaps[alignment.keys[row, gaps] == BLANK]
        glyphs[own] = alignment.glyphs[row, own]
    for end in (0, -1):
        glyphs[end] = min(alignment.glyphs[rows, end], key=lambda glyph: len(alphabet.glyphs[glyph]))
    for column in gaps[alphabet.having(is_frame)[glyphs[gaps]]].tolist():
        glyphs[column] = alphabet.gap("\n" if breaks_line(alphabet.glyphs[glyphs[column]]) else " ")


def _spell_out(aligned: AlignedReadings, glyphs: Ints, marks: list[AlignedMarkup]) -> None:
    """Write & for `&amp;` wherever a reading does. Formulas and HTML tables need their own notation."""
    alignment = aligned.alignment
    notations = alignment.alphabet.having(is_notation)
    is_coded = notations[glyphs]
    for _, markup, span in marks:
        if markup.kind == "formula" or markup.opener.startswith("<table"):
            is_coded[span] = False
    columns = np.flatnonzero(is_coded)
    keys = alignment.alphabet.keys(glyphs[columns])
    for row in reversed(aligned.ranking):
        plain = columns[(alignment.keys[row, columns] == keys) & ~notations[alignment.glyphs[row, columns]]]
        glyphs[plain] = alignment.glyphs[row, plain]


def _join_gaps(alphabet: Alphabet, glyphs: Ints) -> None:
    """Where the words between two gaps lost, one gap is left."""
    written = np.flatnonzero(glyphs != NOTHING)
    runs = stretches(alphabet.keys(glyphs[written]) == BLANK)
    for start, end in runs[runs[:, 1] - runs[:, 0] > 1].tolist():
        columns = written[start:end]
        gaps = [alphabet.glyphs[glyph] for glyph in glyphs[columns]]
        widest = gaps[0] if start == 0 else gaps[-1] if end == len(written) else max(gaps, key=lambda g: g.count("\n"))
        glyphs[columns] = NOTHING
        glyphs[columns[0]] = alphabet.gap(widest)


def apply_markup(
    aligned: AlignedReadings, keys: Ints, pieces: list[str], marks: list[AlignedMarkup]
) -> tuple[dict[int, str], dict[int, str]]:
    """The openers and closers that go before and after graphemes. Markup on lines of its own gets them too."""
    openers: dict[int, str] = {}
    closers: dict[int, str] = {}
    written = np.flatnonzero(keys != NOTHING)
    for row, markup, span in sorted(marks, key=lambda mark: mark.span.start - mark.span.stop):
        if not len(content := span.start + np.flatnonzero(keys[span] > BLANK)):
            continue
        first, last = int(content[0]), int(content[-1])
        if markup.kind in ("table", "heading", "bullet"):
            reading = aligned.alignment.rows[row]
            before, after = written.searchsorted(first) - 1, written.searchsorted(last) + 1
            edges = [(before, markup.start - 1, openers, first), (after, markup.end, closers, last)]
            for at, unit, written_marks, column in edges[: 1 if markup.kind == "bullet" else 2]:
                own = reading.alphabet.glyphs[reading.glyphs[unit]]
                if (
                    0 < at < len(written) - 1
                    and ("\n" in own or markup.opener.lstrip().startswith("|"))
                    and "\n" not in pieces[written[at]]
                ):
                    line_break = "\n\n" if own.count("\n") > 1 else "\n"
                    if keys[written[at]] == BLANK:
                        pieces[written[at]] = line_break
                    else:
                        written_marks[column] = line_break
        openers[first] = openers.get(first, "") + markup.opener
        closers[last] = markup.closer + closers.get(last, "")
    return openers, closers


def _keeps_padding(aligned: AlignedReadings, unwanted: Collection[str]) -> bool:
    """Padded cells and long rules cost tokens and say nothing, so they stay only if every reading has them."""
    return "table padding" not in unwanted and all(has_padding(row.text) for row in aligned.alignment.rows)


def _assemble(keys: Ints, pieces: list[str], openers: dict[int, str], closers: dict[int, str]) -> MergedText:
    sizes = np.fromiter(map(len, pieces), np.intp, len(pieces))
    before, after = np.zeros((2, len(pieces)), np.intp)
    for column, opener in openers.items():
        pieces[column], before[column] = opener + pieces[column], len(opener)
    for column, closer in closers.items():
        pieces[column], after[column] = pieces[column] + closer, len(closer)
    ends = np.cumsum(before + sizes + after) - after
    return MergedText("".join(pieces), keys, ends - sizes, ends)
