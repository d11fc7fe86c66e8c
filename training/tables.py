"""Tables of each kind that a genre asks for."""

from collections.abc import Sequence
from dataclasses import replace

from training.content import Content, numeral
from training.document import Cell, Look, Table
from training.ruling import dressed
from training.table_builder import TableBuilder

_USUAL = {
    "typescript": ("none", "header", "booktabs"),
    "bill": ("none", "none", "header"),
    "statements": ("sums", "sums", "sums", "sums", "walls"),
}


def make_table(content: Content, kind: str, look: Look, width: float, most_rows: int, genre: str) -> Table:
    """A table that fits `width` points."""
    dice = content.dice
    look = replace(
        look, size=look.size * dice.pick(0.7, 0.8, 0.85, 0.9, 0.9, 1, 1, 1), leading=dice.uniform(1.1, 1.4), indent=0
    )
    if special := _SPECIAL.get(kind):
        return special(content, look, width, most_rows)
    table = (
        _fields(content, look, width)
        if kind == "fields"
        else TableBuilder(content, kind, look, width / look.size, most_rows).table
    )
    return dressed(
        table, dice, kind, is_chinese=content.is_unspaced, ruling=dice.choice(_USUAL[genre]) if genre in _USUAL else ""
    )


def _schedule(content: Content, look: Look, width: float, most_rows: int) -> Table:
    """Accounts as auditors set them: labels far from their figures, tall headings, and rules under the sums alone."""
    dice = content.dice
    builder = TableBuilder(content, "accounts", look, width / look.size, most_rows, is_wordy=dice.chance(0.6))
    table = dressed(builder.table, dice, "accounts", ruling=dice.pick("sums", "sums", "sums", "sums", "none", "walls"))
    values = sum(each or 7 for each in table.widths[builder.labels :])
    table.widths[builder.labels - 1] = max(table.widths[builder.labels - 1], 0.85 * width / look.size - values)
    space = dice.pick(0, 0.6, 1.2)
    for cell in table.cells:
        cell.before += space * (cell.row == table.header_rows)
        if cell.row + cell.rows < table.header_rows and cell.columns > 1 and cell.column:
            cell.rules += "u"
    return replace(table, is_full_width=True, header_valign="bottom", padding=(table.padding[0], dice.pick(0, 0, 0.1)))


def _sparse(content: Content, look: Look, width: float, most_rows: int) -> Table:
    """Numbered labels between walls, most of them without figures. It may go on from an earlier page."""
    dice, cells = content.dice, []
    count, header = dice.randint(2, max(2, int(width / look.size / 6))), int(dice.chance(0.6))
    cells += (Cell(content.label(1, 2), 0, column, align="center") for column in range((count + 1) * header))
    value, share = content.numbers("money"), dice.pick(0.1, 0.3, 0.5)
    for row in range(header, header + dice.randint(5, most_rows)):
        is_major, is_filled = dice.chance(0.25), dice.chance(share)
        marker = numeral(("（一）" if content.is_unspaced else "(a)") if is_major else "1.", dice.randint(1, 6))
        cells.append(Cell(f"{marker} " * dice.chance(0.8) + content.label(1, 5), row, 0, is_bold=is_major))
        texts = (value() if is_filled and dice.chance(0.5) else "" for _ in range(count))
        cells += (Cell(text, row, column, align="right") for column, text in enumerate(texts, 1))
    table = dressed(Table(cells, [dice.uniform(9, 18)] + [0] * count, header, look), dice, "accounts", ruling="walls")
    for cell in cells if not header and dice.chance(0.6) else ():
        cell.rules = cell.rules.replace("t", "").replace("b", "")
    return replace(table, is_full_width=True)


def _grouped(content: Content, look: Look, width: float, most_rows: int) -> Table:
    """Terms and their descriptions between walls. Rules part only the groups of rows, and blank lines part the rows."""
    dice, count = content.dice, content.dice.randint(1, 3)
    cells, align = [Cell(content.label(), 0, column) for column in range(count + 1)], dice.pick("left", "right")
    ruled, most_words = dice.pick((1,), (1, 2)), dice.pick(16, 30)  # a group's title may have a rule under it too
    for row in range(1, dice.randint(4, min(9, most_rows))):
        is_a_group, rules = row % 3 == 1, "s" * (row % 3 in ruled)
        cells.append(Cell(content.label(1, 2), row, 0, align="left" if is_a_group else align, before=1, rules=rules))
        texts = ("" if is_a_group else content.label(4, most_words) for _ in range(count))
        cells += (Cell(text, row, column, before=1) for column, text in enumerate(texts, 1))
    for cell in cells if dice.chance(0.5) else ():
        cell.is_bold = not cell.column
    ems = 0.8 * width / look.size
    table = Table(cells, [0.2 * ems] + [0.8 * ems / count] * count, 1, look)
    return replace(dressed(table, dice, "text", ruling=dice.pick("walls", "walls", "booktabs")), valign="top")


def _plain(content: Content, look: Look, width: float, most_rows: int) -> Table:
    """A few short rows, as if typed with tabs. Most such tables have no rules, and no bold header."""
    dice, count = content.dice, content.dice.pick(2, 2, 3, 3, 3, 4)
    figures = [content.numbers(dice.pick("small", "decimal", "decimal", "money")) for _ in range(count)]
    words = [lambda: content.label(1, dice.pick(1, 1, 2))]
    makers = words + [dice.pick(each, each, *words) for each in figures[2:]] + figures[:1]
    header, blanks, align = int(dice.chance(0.8)), dice.pick(0, 0.1, 0.2), dice.pick("left", "left", "right")
    cells = [
        Cell(
            content.label(1, 1) if row < header else "" if 0 < column < count - 1 and dice.chance(blanks) else maker(),
            row,
            column,
            align=align if maker in figures else "left",
        )
        for row in range(header + dice.randint(3 - header * (count > 2), min(7, most_rows)))
        for column, maker in enumerate(makers)
    ]
    widths = [min(dice.uniform(6, 18), 0.85 * width / look.size / count) for _ in makers]
    table = dressed(Table(cells, widths, header, look), dice, "results", ruling=dice.pick(*["none"] * 5, "header"))
    for cell in cells if dice.chance(0.5) else ():
        cell.is_bold = False
    return replace(table, is_full_width=False)


def _listing(content: Content, look: Look, width: float, most_rows: int) -> Table:
    """A database's report: a header, and then groups of rows, each under its own title. Some columns have no head."""
    dice, count = content.dice, content.dice.randint(3, max(3, min(8, int(width / look.size / 7))))
    makers = [
        dice.pick(content.numbers(dice.pick("small", "decimal", "money")), content.code, lambda: content.label(1, 2))
        for _ in range(count)
    ]
    aligns, shifted = [dice.pick("left", "right", "center") for _ in makers], dice.pick(0, 0.4)
    cells = [
        Cell(content.label(1, 1) * dice.chance(0.9), 0, column, align="center" if dice.chance(shifted) else align)
        for column, align in enumerate(aligns)
    ]
    row, last, space, indent = 1, dice.randint(6, most_rows), dice.pick(0, 0.3, 0.8), dice.pick(0, 1, 3)
    while row < last:
        title, size = dice.pick(content.fake.name(), content.label(1, 4)), dice.randint(1, 7)
        cells.append(Cell(title, row, 0, columns=count, is_bold=True, before=space))
        cells += (
            Cell(maker(), own, column, align=aligns[column], indent=indent * (not column))
            for own in range(row + 1, row + 1 + size)
            for column, maker in enumerate(makers)
        )
        row += 1 + size
    ruling = dice.pick("header", "header", "booktabs", "none")
    return replace(dressed(Table(cells, [0] * count, 1, look), dice, "register", ruling=ruling), is_full_width=True)


def _essays(content: Content, look: Look, width: float, most_rows: int) -> Table:
    """A grid of two or three columns and very few rows, whose cells are as long as paragraphs."""
    dice, count = content.dice, content.dice.pick(2, 2, 2, 3)
    cells = [Cell(content.label(2, 7), 0, column, align=dice.pick("left", "center")) for column in range(count)]
    for row in range(1, dice.pick(2, 2, 2, 3)):
        for column in range(count):
            steps = "\n".join(f"{numeral('1.', at)} {content.sentence()}" for at in range(1, dice.randint(3, 6)))
            cells.append(Cell(dice.pick(content.sentences(2, 6), content.sentences(2, 4), steps), row, column))
    shares = [dice.uniform(1, 1.8) for _ in range(count)]
    table = Table(cells, [0.85 * width / look.size * each / sum(shares) for each in shares], 1, look)
    table.look = replace(look, leading=dice.uniform(1.2, 1.9))
    return replace(dressed(table, dice, "text", ruling="grid"), is_full_width=True)


_SPECIAL = {
    "schedule": _schedule,
    "sparse": _sparse,
    "grouped": _grouped,
    "plain": _plain,
    "listing": _listing,
    "essays": _essays,
}


def table_of_rows(rows: Sequence[Sequence[str]], look: Look, width: float) -> Table:
    needed = [max(map(len, column)) * 0.52 + 1 for column in zip(*rows, strict=True)]
    shrink = min(1, width / look.size / sum(each**0.6 for each in needed))
    widths = [0 if sum(needed) < 0.8 * width / look.size else each**0.6 * max(shrink, 1) for each in needed]
    cells = [Cell(text, row, column) for row, own in enumerate(rows) for column, text in enumerate(own)]
    return Table(cells, widths, 1, replace(look, indent=0))


def _fields(content: Content, look: Look, width: float) -> Table:
    """Labels beside their values, as on a form or a data sheet."""
    dice, cells = content.dice, []
    pairs, blanks, colon, is_bold = (
        dice.pick(1, 1, 2) if width > 330 else 1,
        dice.pick(0, 0, 0.2, 0.6),
        dice.pick("", "", ":"),
        dice.chance(0.5),
    )
    for row in range(dice.randint(3, 10)):
        if row and dice.chance(0.06):
            cells.append(Cell(content.label(), row, 0, columns=2 * pairs, is_bold=True, is_shaded=True))
            continue
        own = 1 if dice.chance(0.25) else pairs
        for pair in range(own):
            value = (
                "" if row and dice.chance(blanks) else content.sentences(1, 2) if dice.chance(0.15) else content.value()
            )
            cells.append(Cell(content.field() + colon, row, 2 * pair, is_bold=is_bold))
            cells.append(Cell(value, row, 2 * pair + 1, columns=1 + 2 * (pairs - own)))
    share, ems = dice.uniform(0.25, 0.45), 0.85 * width / look.size / pairs
    return Table(cells, [share * ems, (1 - share) * ems] * pairs, 0, look)
