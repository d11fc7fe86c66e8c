"""Writing out the winners of a vote, with the readings' lines, tables, formulas and emphasis."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Ints, stretches
from ce_core.agreement.folding.alphabet import BLANK, NOTHING, Alphabet
from ce_core.agreement.folding.markup import breaks_line, is_frame
from ce_core.agreement.folding.notations import is_notation
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.markup import AlignedMarkup, choose_markup, disputed_headings, marked_columns, markup_of
from ce_core.agreement.voting.support import left_out_passages
from ce_core.agreement.voting.tables import VotedTable, vote_on_tables
from ce_core.model.doubts import Doubt

# The line breaks that a block needs before and after it. Text on the line after a table would be another row.
_LINE_BREAKS = {"table": ("\n\n", "\n\n"), "heading": ("\n", "\n"), "bullet": ("\n", "")}


class MergedText(NamedTuple):
    """A text, with each column's key and its offsets in the text, and the doubts about what was outvoted."""

    text: str
    keys: Ints
    starts: Ints
    ends: Ints
    doubts: tuple[Doubt, ...] = ()


def verbatim(aligned: AlignedReadings, row: int) -> MergedText:
    reading, columns = aligned.alignment.rows[row], aligned.alignment.columns[row]
    starts, ends = np.zeros((2, aligned.alignment.width), np.intp)
    starts[columns], ends[columns] = reading.starts, reading.ends
    return MergedText(reading.text, aligned.alignment.keys[row], starts, ends)


def write(aligned: AlignedReadings, winners: Ints, unwanted: Collection[str] = ()) -> MergedText:
    alignment, alphabet = aligned.alignment, aligned.alignment.alphabet
    glyphs = alignment.glyphs[winners, np.arange(alignment.width)]
    marks = choose_markup(aligned, alphabet.keys(glyphs), unwanted)
    _keep_formulas_whole(aligned, glyphs, [mark for mark in marks if mark.markup.kind == "formula"])
    _fill_gaps(aligned, glyphs)
    _join_gaps(alphabet, glyphs)
    won, is_line_break = alphabet.keys(glyphs), alphabet.having(breaks_line)[glyphs]
    for _, markup, span in marks:
        if markup.kind == "heading":  # a line break inside a Markdown heading would end the heading
            glyphs[span][is_line_break[span]] = BLANK
    tables, doubts = ([], []) if "table" in unwanted else vote_on_tables(aligned, won, "table padding" in unwanted)
    if aligned.task.covers_page:
        doubts += [
            *left_out_passages(aligned, won),
            *(() if "heading" in unwanted else disputed_headings(aligned, won)),
        ]
    _spell_out(aligned, glyphs, marks, tables)
    if tables:
        marks = _draw_tables(aligned, glyphs, marks, tables)

    return _assemble(alphabet, glyphs, *_openers_and_closers(alphabet, glyphs, marks))._replace(doubts=tuple(doubts))


def _keep_formulas_whole(aligned: AlignedReadings, glyphs: Ints, chosen: list[AlignedMarkup]) -> None:
    """Copy each `chosen` formula whole from its reading, since a splice of two formulas may not parse.

    Where a formula lost the vote but some of its braces won their columns, another reading's text takes its place.
    """
    alignment, formulas = aligned.alignment, markup_of(aligned, "formula")
    if not formulas:
        return
    is_latex, is_chosen = alignment.alphabet.having(_is_latex), marked_columns(aligned, chosen)
    has_lost = marked_columns(aligned, formulas) & ~is_chosen
    for row, _, span in formulas:
        is_left_over = (glyphs[span] == alignment.glyphs[row, span]) & ~is_chosen[:, span].any(axis=0)
        if (is_left_over & is_latex[glyphs[span]]).any():
            heirs = [each for each in aligned.voters if aligned.covers[each, span].all()] or [row]
            heir = min(heirs, key=lambda each: (has_lost[each, span].any(), not is_chosen[each, span].any()))
            glyphs[span] = alignment.glyphs[heir, span]
    for row, _, span in chosen:
        glyphs[span] = alignment.glyphs[row, span]


def _is_latex(glyph: str) -> bool:
    return glyph in ("\\", "{", "}", "^", "_")


def _draw_tables(
    aligned: AlignedReadings, glyphs: Ints, marks: list[AlignedMarkup], tables: list[VotedTable]
) -> list[AlignedMarkup]:
    """Put the borders into `glyphs`. Return the tables as markup, and the other markup that they leave whole."""
    alphabet = aligned.alignment.alphabet
    keys, is_inside, is_border = alphabet.keys(glyphs), *np.zeros((2, len(glyphs)), bool)
    for table in tables:
        own, is_inside[table.mark.span] = glyphs[table.mark.span], True
        theirs = aligned.alignment.glyphs[:, table.mark.span]
        is_gap = keys[table.mark.span] == BLANK
        breaks = (alphabet.keys(theirs) == BLANK) & alphabet.having(_is_a_break_in_a_cell)[theirs]
        # A line break in a cell needs a second reader of the table: one alone may just mark where the print wraps.
        is_line_break = breaks[table.mark.row] & (breaks.sum(axis=0) >= min(2, len(table.readers)))
        own[is_gap] = np.where(is_line_break, theirs[table.mark.row], BLANK)[is_gap]
        if not table.is_html:
            own[own == alphabet.number("|")] = alphabet.number(r"\|")
        for column, border in table.borders.items():
            glyphs[column], is_border[column] = alphabet.gap(border), True
    obstacles = {"heading": is_inside, "bullet": is_inside}
    kept = [mark for mark in marks if not obstacles.get(mark.markup.kind, is_border)[mark.span].any()]
    return [*(table.mark for table in tables), *kept]


def _is_a_break_in_a_cell(gap: str) -> bool:
    return "<br" in gap and "\n" not in gap and not is_frame(gap)


def _fill_gaps(aligned: AlignedReadings, glyphs: Ints) -> None:
    """Break the lines as the row with the usual number of them does. Frames are for adopted tables only."""
    alignment, alphabet = aligned.alignment, aligned.alignment.alphabet
    rows = aligned.voters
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


def _spell_out(aligned: AlignedReadings, glyphs: Ints, marks: list[AlignedMarkup], tables: list[VotedTable]) -> None:
    """Write & for `&amp;` wherever a reading does. Formulas and HTML tables need their own notation."""
    alignment = aligned.alignment
    notations = alignment.alphabet.having(is_notation)
    if not (is_coded := notations[glyphs]).any():
        return
    for mark in [*(m for m in marks if m.markup.kind == "formula"), *(each.mark for each in tables if each.is_html)]:
        is_coded[mark.span] = False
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


def _openers_and_closers(
    alphabet: Alphabet, glyphs: Ints, marks: list[AlignedMarkup]
) -> tuple[dict[int, str], dict[int, str]]:
    """The marks that go before and after graphemes. The gaps around a block's marks become line breaks in `glyphs`."""
    openers: dict[int, str] = {}
    closers: dict[int, str] = {}
    keys, written = alphabet.keys(glyphs), np.flatnonzero(glyphs != NOTHING)

    def break_line(at: int, line_break: str, beside: dict[int, str], column: int) -> None:
        """Make `written[at]` a line break. If it is no gap, the line break is put `beside` the block's `column`."""
        if 0 < at < len(written) - 1 and alphabet.glyphs[glyphs[written[at]]].count("\n") < len(line_break):
            if keys[written[at]] == BLANK:
                glyphs[written[at]] = alphabet.gap(line_break)
            else:
                beside[column] = line_break

    for mark in sorted(marks, key=lambda mark: mark.span.start - mark.span.stop):
        if not len(content := mark.span.start + np.flatnonzero(keys[mark.span] > BLANK)):
            continue
        first, last = int(content[0]), int(content[-1])
        before, after = _LINE_BREAKS.get(mark.markup.kind, ("", ""))
        break_line(int(written.searchsorted(first)) - 1, before, openers, first)
        break_line(int(written.searchsorted(last)) + 1, after, closers, last)
        openers[first] = openers.get(first, "") + mark.markup.opener
        closers[last] = mark.markup.closer + closers.get(last, "")
    return openers, closers


def _assemble(alphabet: Alphabet, glyphs: Ints, openers: dict[int, str], closers: dict[int, str]) -> MergedText:
    pieces, sizes = alphabet.write(glyphs), alphabet.sizes(glyphs)
    before, after = np.zeros((2, len(pieces)), np.intp)
    for column, opener in openers.items():
        pieces[column], before[column] = opener + pieces[column], len(opener)
    for column, closer in closers.items():
        pieces[column], after[column] = pieces[column] + closer, len(closer)
    ends = np.cumsum(before + sizes + after) - after
    return MergedText("".join(pieces), alphabet.keys(glyphs), ends - sizes, ends)
