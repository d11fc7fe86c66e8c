"""Tables that go on after a page or a column, and headers of two rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import median

from ce_core.documents.sheet import Line, Part
from ce_core.model.blocks import Block, Cell, Table, lowest_structure_confidence
from ce_core.model.box import Box
from ce_core.model.numbers import is_table_figure

Row = list[Cell]
Extent = tuple[float, float]

_DRIFT = 0.02  # of the page: how far a column moves from one scan to the next
_FOOT = 0.85  # of the page: where the text ends, with a wide margin
_SLACK = 0.2  # of the page: what a typesetter may leave empty, to keep a group of rows together
_YEAR = re.compile(r"(?:19|20)\d\d\D{0,2}")
_CONTINUED = re.compile(
    r"(?i)(?:^|[(（\[,–—-] ?)(?:continued|cont(?:'?d|\.)|fortsetzung|suite|continuaci[oó]n|продолжение|[续續]上?表?)"
    r"(?: (?:on|from) [\w ]{1,20})?[.)）\]*_]*$"
)


def says_continued(part: Part) -> bool:
    """Whether a part is a line such as "Table 3 (continued)"."""
    return not part.block.table and len(part.block.text) < 150 and bool(_CONTINUED.search(part.block.text))


def _is_a_value(cell: Cell) -> bool:
    """A figure, but no year: years head columns."""
    return is_table_figure(cell.text) and any(map(str.isdigit, cell.text)) and not _YEAR.fullmatch(cell.text)


def _is_repeated(row: Row, original: Row) -> bool:
    """Only blanks may differ: a header that is merely alike says something else."""
    ours, theirs = ("".join("".join(cell.text for cell in each).split()) for each in (row, original))
    return bool(ours) and ours == theirs


def _extents(table: Table, turns: int) -> dict[int, Extent]:
    """From where to where the words of each column reach."""
    edges: dict[int, list[float]] = {}
    for cell in table.cells:
        boxes = [word.box.turned(turns) for word in cell.words if word.box and cell.column_span == 1]
        if boxes:
            edges.setdefault(cell.column, []).extend(edge for box in boxes for edge in (box.left, box.right))
    return {column: (min(own), max(own)) for column, own in sorted(edges.items())}


def _overlap(a: Extent, b: Extent) -> float:
    return min(a[1], b[1]) - max(a[0], b[0])


@dataclass
class OpenTable:
    """A table that the next page may go on with.

    Attributes:
        rows: Their cells' `row` is set only when the table is closed.
        extents: Where each column lies on the first page.
        header_start: The first row of the latest header. A part that says "continued" may bring another header.
    """

    last: Part
    block: Block
    table: Table
    rows: list[Row]
    extents: dict[int, Extent]
    figure_columns: set[int]
    header_rows: int
    header_start: int = 0

    @classmethod
    def of(cls, part: Part, table: Table) -> "OpenTable":
        table = with_header_spans(table)
        body = [cell for cell in table.cells if cell.row >= max(1, table.header_rows) and cell.text]
        votes = [0] * table.width
        for cell in body:
            votes[cell.column] += 1 if is_table_figure(cell.text) else -1
        figures = {column for column, vote in enumerate(votes) if vote > 0}
        extents = _extents(table, part.sheet.turns)
        return cls(part, part.block, table, list(table.rows), extents, figures, table.header_rows)

    def extend(self, part: Part, *, is_announced: bool) -> list[Block] | None:
        """Add a part's rows, and return any header that the part repeats. None if the part is not this table's rest.

        Args:
            is_announced: A line before the part says "continued".
        """
        table = part.block.table or self._as_rows(part)
        is_a_new_column = part.box and self.last.box and part.box.left > self.last.box.right
        is_right_below = part.sheet is self.last.sheet and not is_a_new_column
        if not table or (is_right_below and not is_announced):
            return None
        table = with_header_spans(table)
        repeated = 0
        while repeated < min(table.height, len(self.rows) - self.header_start) and self._repeats(
            table.rows[repeated], repeated
        ):
            repeated += 1
        if repeated < min(table.header_rows, self.table.header_rows) and table.header_rows > 1:
            repeated = 0  # a header that differs in any row is kept whole
        # Side by side, only a header that comes again shows one table. On a new page it may also start a second one.
        is_apart = repeated and self._had_room_for(table, part) if part.sheet is not self.last.sheet else not repeated
        if is_apart and not is_announced:
            return None
        columns = self._columns_of(table, part, is_sure=is_announced or repeated > 0)
        if columns is None:
            return None
        rows = [[replace(cell, column=columns[cell.column]) for cell in row] for row in table.rows]
        is_vouched_for = is_announced or repeated >= max(1, self.table.header_rows)
        if rows[repeated:] and self._is_the_rest_of_a_row(rows[repeated]):
            self._lengthen_last_row(rows.pop(repeated))
        elif rows[repeated:] and not is_vouched_for and self._is_a_new_header(rows[repeated], table, repeated):
            return None
        if is_announced and not repeated and table.header_rows > 1:
            self.header_start = len(self.rows)
        self.rows += rows[repeated:]
        self.block = replace(self.block, structure_confidence=lowest_structure_confidence([self.block, part.block]))
        self.header_rows, self.last = max(self.header_rows, repeated), part
        header = Block(kind="header", page=part.sheet.index, is_plain=part.block.is_plain)
        cells = [cell for row in rows[:repeated] for cell in row if cell.text or cell.words]
        return [replace(header, text=cells[0].text, words=cells[0].words).joined(cells[1:], " ")] if cells else []

    def closed(self) -> Block:
        cells = tuple(replace(cell, row=at) for at, row in enumerate(self.rows) for cell in row)
        return replace(self.block, table=Table(cells, self.header_rows).squeezed())

    def _had_room_for(self, table: Table, part: Part) -> bool:
        """Whether the next page's first rows would have fitted below this table, which then ended by itself."""
        sheet, box = self.last.sheet, self.last.box
        first = [
            word.box.turned(part.sheet.turns) for row in table.rows[:2] for c in row for word in c.words if word.box
        ]
        if not (box and first):
            return False
        below = (each.box.top for each in sheet.lines if each.box and each.box.top > box.bottom)
        return min([_FOOT, *below]) - box.bottom > Box.union(first).height + _SLACK

    def _repeats(self, row: Row, at: int) -> bool:
        """A row of values is never dropped, even if it equals the first."""
        return _is_repeated(row, self.rows[self.header_start + at]) and not any(map(_is_a_value, row))

    def _columns_of(self, table: Table, part: Part, *, is_sure: bool) -> dict[int, int] | None:
        """For each column of a later page's table, the column of this table that it continues. None if they don't fit.

        A column that is empty on one page is not found there, so the words' boxes decide.
        """
        theirs = _extents(table, part.sheet.turns)
        same = {column: column for column in range(table.width)} if table.width == self.table.width else None
        if not (theirs and self.extents) or (same and is_sure):
            return same
        if same:  # facing pages have different margins
            shared = [self.extents[column][0] - theirs[column][0] for column in theirs if column in self.extents]
            return same if self._fits(theirs, 0) or self._fits(theirs, median(shared or [0])) else None
        columns = {column: self._column_at(extent) for column, extent in theirs.items()}
        found = {column: ours for column, ours in columns.items() if ours is not None}
        if len(set(found.values())) == len({cell.column for cell in table.cells}) == len(found) and not table.has_spans:
            return found
        # A ruled table keeps its columns' numbers from page to page, even where the last columns are empty.
        met = [
            column for column in theirs if column in self.extents and _overlap(theirs[column], self.extents[column]) > 0
        ]
        fits = len(met) > 1 and self._fits(theirs, 0)
        return {column: column for column in range(table.width)} if fits else None

    def _fits(self, theirs: dict[int, Extent], shift: float) -> bool:
        """Whether each of their columns is clear of our other columns. It need not meet our column of its number,
        since a centred heading and a short figure at the right may be all that the two have."""
        return all(
            right + shift < ours[0] + _DRIFT if column < other else left + shift > ours[1] - _DRIFT
            for column, (left, right) in theirs.items()
            for other, ours in self.extents.items()
            if other != column
        )

    def _column_at(self, extent: Extent) -> int | None:
        """The one column that lies there."""
        touched = [column for column, ours in self.extents.items() if _overlap(ours, extent) > 0]
        near = [column for column, ours in self.extents.items() if _overlap(ours, extent) > -_DRIFT]
        return (touched or near)[0] if len(touched or near) == 1 else None

    def _is_a_new_header(self, row: Row, table: Table, at: int) -> bool:
        """Markdown makes a header of any first row, so the cells decide: labels stand over our columns of figures."""
        over_figures = [cell for cell in row if cell.column in self.figure_columns and cell.text]
        if sum(cell.row_span == 1 and bool(cell.text) for cell in row) == len(row) == 1:
            return False  # the label of a group of rows
        if self.figure_columns:
            years_are_ours = any(_YEAR.fullmatch(cell.text) for cell in self.rows[-1])
            labels = [
                c
                for c in over_figures
                if not is_table_figure(c.text) or (_YEAR.fullmatch(c.text) and not years_are_ours)
            ]
            return 2 * len(labels) > len(over_figures)
        below = [cell for each in table.rows[at + 1 :] for cell in each if cell.text]
        has_figures_below = 3 * sum(map(_is_a_value, below)) > len(below)
        return has_figures_below and not any(map(_is_a_value, row))

    def _is_the_rest_of_a_row(self, row: Row) -> bool:
        """Whether the page broke within the last row, so that these are the last lines of its cells."""
        above = {cell.column: cell for cell in self.rows[-1] if cell.text and cell.row_span == 1}
        filled = [cell for cell in row if cell.text]
        if not filled or len(filled) >= len(above) or (len(self.rows) <= self.header_rows and filled[0].column == 0):
            return False
        is_text = all(cell.column in above and cell.row_span == 1 and not is_table_figure(cell.text) for cell in filled)
        first = filled[0]
        return is_text and (first.column > 0 or first.text[0].islower())

    def _lengthen_last_row(self, row: Row) -> None:
        rests = {cell.column: [cell] for cell in row if cell.text}
        self.rows[-1] = [cell.joined(rests.get(cell.column, []), "\n") for cell in self.rows[-1]]

    def _as_rows(self, part: Part) -> Table | None:
        """A line or two are too few to be found as a table on their own page, but their words stand in our columns."""
        if part.kind != "paragraph" or not self.figure_columns or not part.lines:
            return None
        rows = [self._as_cells(part, line, at) for at, line in enumerate(part.lines)]
        return Table(tuple(cell for row in rows for cell in row)) if all(rows) else None

    def _as_cells(self, part: Part, line: Line, row: int) -> Row:
        def column_of(at: int) -> int | None:
            box = line.words[at].box
            return self._column_at(box.turned(part.sheet.turns)[::2]) if box else None

        cells: Row = []
        for column, own in groupby(range(len(line.words)), column_of):
            if column is None or (cells and column <= cells[-1].column):
                return []
            positions = list(own)
            start = line.words[positions[0]].start if cells else line.start
            end = line.words[positions[-1]].end
            whole = Cell(row=row, column=column, text=part.block.text, words=part.block.words)
            cells.append(whole.excerpt(start, end))
        figures = [is_table_figure(cell.text) for cell in cells if cell.column in self.figure_columns]
        is_whole = sum(len(cell.words) for cell in cells) == len(line.words) and part.block.words[0].end > 0
        return cells if is_whole and figures and all(figures) and len(cells) > max(1, self.table.width / 2) else []


def with_header_spans(table: Table) -> Table:
    """A pipe table can't merge cells, so it writes a header of two rows with empty cells. They become spans again."""
    if table.has_spans or table.height < 3 or table.header_rows != 1:
        return table
    upper, lower = ({cell.column: cell for cell in row if cell.text or cell.words} for row in table.rows[:2])
    groups = [cell for column, cell in upper.items() if column > 0]
    has_values = any(map(_is_a_value, table.rows[2]))
    is_second_header = not any(map(_is_a_value, lower.values())) and not (0 in upper and 0 in lower) and has_values
    if not (is_second_header and groups and any(column > 0 and column not in upper for column in lower)):
        return table
    spanned: dict[int, list[int]] = {}
    for column in sorted(lower):
        if column > 0 and (group := _group_of(lower[column], [each for each in groups if each.column in lower])):
            spanned.setdefault(group.column, []).append(column)
    cells = [cell for cell in table.cells if cell.row > 1]
    for column, cell in upper.items():
        if (own := spanned.get(column)) and own == list(range(own[0], own[-1] + 1)) and column in own:
            cells.append(replace(cell, column=own[0], column_span=len(own)))
        elif own:
            return table
        else:
            cells.append(replace(cell, row_span=1 if column in lower else 2))
    cells += lower.values()
    return Table(tuple(sorted(cells, key=lambda cell: (cell.row, cell.column))), 2)


def _group_of(label: Cell, groups: Sequence[Cell]) -> Cell | None:
    """The cell of the upper row that a column stands under: the nearest in print, or else the last to its left."""
    middles = [_middle(cell) for cell in (label, *groups)]
    if groups and None not in middles:
        return min(groups, key=lambda group: abs((_middle(group) or 0) - (middles[0] or 0)))
    return next((group for group in reversed(groups) if group.column <= label.column), None)


def _middle(cell: Cell) -> float | None:
    boxes = [word.box for word in cell.words if word.box]
    return (min(box.left for box in boxes) + max(box.right for box in boxes)) / 2 if boxes else None
