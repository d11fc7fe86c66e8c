"""A table of labels and values, with wrapped, merged, empty and turned cells."""

from collections.abc import Callable
from itertools import accumulate

from training.content import Content, numeral
from training.document import Align, Cell, Look, Table

_VALUES = {
    "results": {
        "decimal": 10,
        "spread": 2.5,
        "percent": 1,
        "measure": 1.5,
        "tick": 1.5,
        "small": 2,
        "share": 1,
        "signed": 1.5,
        "word": 1.5,
    },
    "statistics": {
        "count": 5,
        "decimal": 4,
        "percent": 3,
        "small": 3,
        "share": 1,
        "range": 0.5,
        "signed": 1,
        "word": 1,
        "money": 1,
    },
    "accounts": {"money": 10, "percent": 1.5, "count": 3, "word": 0.4},
    "register": {
        "word": 4,
        "phrase": 3,
        "date": 2,
        "name": 2,
        "code": 2,
        "small": 1,
        "money": 2,
        "tick": 1,
        "text": 1.5,
        "percent": 0.5,
    },
    "text": {"text": 5, "phrase": 3, "word": 2, "list": 1, "small": 0.5},
    "bill": {"small": 2, "money": 5, "code": 1},
}
_WRAPPING = {"text": (12, 26), "list": (12, 22), "phrase": (6, 13)}  # the range of a column's width, in ems


class TableBuilder:
    """A table has columns of labels, and then columns of values, which may repeat in groups under a shared heading."""

    def __init__(
        self, content: Content, kind: str, look: Look, ems: float, most_rows: int, *, is_wordy: bool = False
    ) -> None:
        self.content, self.dice, self.kind, self.cells = content, content.dice, kind, list[Cell]()
        dice, self.is_numeric = content.dice, kind in ("results", "statistics", "accounts")
        self.outer = (
            dice.weighted(
                {
                    "": 6,
                    "groups": 2.5 if kind in ("results", "statistics") else 0.8,
                    "numbers": 0.4 if self.is_numeric else 2,
                }
            )
            if ems > 24
            else ""
        )
        self.labels = 1 + bool(self.outer)
        self.longest = dice.pick(3, 5, 9, 13) if kind in ("accounts", "statistics", "bill") else 3
        widths = [0.0] * bool(self.outer) + [
            dice.uniform(0.2, dice.pick(0.42, 0.7) if kind in ("accounts", "bill") else 0.42) * ems
            if kind != "results" and (self.longest > 3 or dice.chance(0.4))
            else 0
        ]
        room, self.makers = ems - (widths[-1] or 9) - 6 * bool(self.outer) - 1, list[Callable[[], str]]()
        self.aligns: list[Align] = [dice.pick("left", "left", "left", "center")] * self.labels
        self.group = dice.pick(1, 1, 1, 2, 2, 3, 4) if self.is_numeric else dice.pick(1, 1, 1, 1, 1, 2)
        pattern = [self._column() for _ in range(dice.pick(1, self.group))]
        align: Align = (
            dice.pick("center", "center", "center", "right", "left")
            if kind == "results"
            else dice.pick("right", "right", "right", "center", "left")
        )
        text_align: Align = dice.pick("left", "left", "left", "center")
        is_crowded = kind == "register" and dice.chance(0.5 if content.is_unspaced else 0.15)
        for at in range(
            dice.pick(1, 2, 3, 4, 6, 9, 14)
            if kind == "accounts"
            else dice.randint(2, 12)
            if self.is_numeric or is_crowded
            else dice.randint(1, 3 if kind in ("text", "bill") else 7)
        ):
            name, maker = pattern[at % len(pattern)] if self.is_numeric and dice.chance(0.85) else self._column()
            width = min(dice.uniform(*_WRAPPING[name]), max(room, 7)) if name in _WRAPPING else 0
            width = (
                (dice.uniform(1.5, 4.9) if content.is_unspaced else dice.uniform(5, 10))
                if is_crowded and name not in ("text", "list")
                else width
            )
            room -= 1.3 + (
                width
                or max(
                    3.5,
                    *(
                        (1 if content.is_unspaced and name in ("word", "name") else 0.56) * len(maker())
                        for _ in range(4)
                    ),
                )
            )
            if room < -1.5 and at:
                break
            widths.append(width)
            self.makers.append(maker)
            self.aligns.append(text_align if name in (*_WRAPPING, "word", "name", "date", "code") else align)
        self.width = len(widths)
        header_rows = 0 if dice.chance(0.4 if kind == "bill" else 0.06) else self._header(room, is_wordy=is_wordy)
        self._body(
            header_rows,
            min(
                most_rows,
                dice.randint(1, 7) if kind == "text" else dice.pick(1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 34),
            ),
        )
        self.table = Table(
            self.cells, widths, header_rows, look, hang=dice.pick(0, 1, 1) * (kind in ("accounts", "statistics"))
        )

    def _column(self) -> tuple[str, Callable[[], str]]:
        content, dice = self.content, self.dice
        name, is_lower = dice.weighted(_VALUES[self.kind]), dice.chance(0.2)
        makers: dict[str, Callable[[], str]] = {
            "word": lambda: content.words(1, 1) if is_lower else content.label(1, 2),
            "phrase": lambda: content.words(1, 6) if is_lower else content.label(1, 6),
            "text": lambda: (
                "\n".join(content.sentences(1, 2) for _ in range(dice.pick(1, 1, 1, 2, 4)))
                if dice.chance(0.6)
                else content.label(2, 9)
            ),
            "list": lambda: "\n".join(
                ("" if is_lower else "• ") + content.label(2, 7) for _ in range(dice.randint(1, 4))
            ),
            "name": content.fake.name,
            "date": content.date,
            "code": content.code,
        }
        return name, makers.get(name) or content.numbers(name)

    def _header(self, room: float, *, is_wordy: bool) -> int:
        content, dice, cells, values = self.content, self.dice, self.cells, self.width - self.labels
        top = int(dice.chance(0.07))
        if top:
            cells.append(Cell(content.label(2, 7), 0, 0, columns=self.width, align=dice.pick("center", "left")))
        tiers = []  # from the top, the first column and the width of each shared heading
        if values > 1 and (
            dice.chance(0.55 if self.kind == "accounts" else 0.12) or (self.group > 1 and dice.chance(0.1))
        ):
            tiers.append([(self.labels, values - (values > 2 and self.group == 1 and dice.chance(0.3)))])
        if self.group > 1 and values > 2:
            is_even = dice.chance(0.7)
            sizes = [1] * dice.pick(0, 0, 0, 1, 2) + [
                self.group if is_even else dice.randint(1, 4) for _ in range(values)
            ]
            starts = accumulate(sizes, initial=self.labels)
            tiers.append(
                [
                    (start, min(size, self.width - start))
                    for start, size in zip(starts, sizes, strict=False)
                    if start < self.width
                ]
            )
        bottom, year, has_years = (
            top + len(tiers),
            dice.randint(1995, 2024),
            dice.chance(0.5 if self.kind == "accounts" else 0.2 * self.is_numeric),
        )
        starts_in, merges = dict.fromkeys(range(self.width), top), dice.chance(0.7)
        for row, tier in enumerate(tiers, top):
            for start, size in (each for each in tier if each[1] > 1):
                text = str(year + start) if has_years and dice.chance(0.5) else content.label(1, min(4, size + 1))
                cells.append(Cell(text, row, start, columns=size, align="center"))
                starts_in |= dict.fromkeys(range(start, start + size), row + 1)
        is_turned, is_centred = values > 2 and dice.chance(0.04), dice.chance(0.5)
        is_wordy |= self.kind != "results" and dice.chance(0.2)
        breaks = room < 3 * values or dice.chance(0.3)
        style = dice.weighted({"words": 6, "short": 5 * (self.kind == "results"), "numbers": 0.7 * self.is_numeric})
        for column in range(self.width):
            text = (
                content.column_head()
                if style == "words" or column < self.labels
                else content.method().split()[-1][:7]
                if style == "short"
                else str(2 ** (column % 9))
            )
            text = f"{year + column}{'年' * content.is_unspaced}" if has_years and column >= self.labels else text
            text = "" if column < self.labels and dice.chance(0.5 if self.kind == "accounts" else 0.2) else text
            text = (
                dice.pick(content.label(1, 3), content.label(3, 8), f"{content.date()} {content.label(1, 4)}")
                if is_wordy and column
                else text
            )
            if (breaks or is_wordy) and not is_turned:
                text = _broken(
                    text.replace(" ", "") if content.is_unspaced else text,
                    dice.pick(2, 4, 5, 5) if content.is_unspaced else dice.pick(8, 11),
                )
            if content.is_unspaced and len(text) == 2 and dice.chance(0.4):  # a short Chinese label is often spaced out
                text = ("\xa0" * dice.randint(2, 6)).join(text)
            row = starts_in[column] if merges else bottom
            cells += (Cell("", each, column) for each in range(starts_in[column], row))
            align = "center" if (is_centred and column) or is_turned else self.aligns[column]
            cells.append(
                Cell(text, row, column, bottom - row + 1, align=align, is_turned=is_turned and column >= self.labels)
            )
        if not (self.is_numeric and dice.chance(0.4 if self.kind == "accounts" else 0.05)):
            return bottom + 1
        unit = f"({content.words(1, 1)})"
        cells += (Cell("", bottom + 1, column) for column in range(self.labels))
        if dice.chance(0.5):
            cells.append(
                Cell(
                    f"({content.words(2, min(5, 2 + values))})", bottom + 1, self.labels, columns=values, align="center"
                )
            )
        else:
            cells += (
                Cell(unit, bottom + 1, column, align=self.aligns[column]) for column in range(self.labels, self.width)
            )
        return bottom + 2

    def _body(self, first: int, count: int) -> None:
        content, dice, cells = self.content, self.dice, self.cells
        has_sections = count > 4 and self.outer != "groups" and dice.chance(0.55 if self.kind == "accounts" else 0.2)
        bare, space = (
            dice.pick(0, 0.12, 0.12, 0.5) * (self.kind == "accounts"),
            dice.pick(0, 0, 0.5, 1.1) * (self.kind != "results"),
        )
        blanks, nil = dice.pick(0, 0, 0, 0.05, 0.2, 0.5, 0.85 * (self.width > 5)), dice.pick("", "", "-", "–", "n/a")
        section_align, indent, spans = (
            dice.pick("left", "left", "center"),
            dice.pick(0, 1, 1) * has_sections,
            dice.chance(0.5),
        )
        label, leader = (
            self._labels(),
            " " + "." * 12 if self.kind in ("statistics", "accounts") and dice.chance(0.07) else "",
        )
        shared = dice.randrange(self.labels, self.width) if self.outer == "groups" and dice.chance(0.25) else None
        row, has_sums, joins = (
            first,
            dice.chance(0.7 if self.kind in ("accounts", "bill") else 0.2),
            dice.pick(0, 0, 0, 0, 0.12),
        )
        while row < first + count:
            size = (
                min(dice.randint(1 + (not has_sections), 6), first + count - row)
                if has_sections or self.outer == "groups"
                else count
            )
            if has_sections:
                text, is_wide = (
                    content.label(1, 4) + dice.pick("", "", content.colon.strip()),
                    spans or section_align == "center",
                )
                cells.append(
                    Cell(
                        text,
                        row,
                        0,
                        columns=self.width if is_wide else 1,
                        align=section_align,
                        is_bold=dice.chance(0.6),
                        before=space,
                        rules="s",
                    )
                )
                cells += (Cell("", row, column, rules="s") for column in range(1, 1 if is_wide else self.width))
                row += 1
            if self.outer == "groups":
                is_turned = size > 3 and dice.chance(0.15)
                text = content.label(1, 1) if is_turned else _broken(content.label(1, 3), dice.pick(10, 30))
                cells.append(Cell(text, row, 0, rows=size, align=self.aligns[0], is_turned=is_turned, rules="s"))
            for at in range(size):
                is_sum = has_sums and at == size - 1 and at > 0
                if self.outer == "numbers":
                    cells.append(Cell("" if is_sum else str(row - first + 1), row, 0, align=self.aligns[0]))
                is_bare = not is_sum and dice.chance(bare)  # a label without values, often that of the rows below
                text = dice.pick(content.label(1, 2), content.label(1, 2), "") if is_sum else label() + leader
                text += dice.pick("", content.colon.strip()) * is_bare + dice.pick("(1)", " (a)", "*") * dice.chance(
                    0.04 * bool(text)
                )
                depth = indent * (not is_sum) + (bool(bare) and not is_bare and dice.chance(0.3))
                own = [Cell(text, row, self.labels - 1, align=self.aligns[self.labels - 1], indent=depth)]
                for column, maker in enumerate(self.makers, self.labels):
                    is_blank = dice.chance(
                        0.8 if is_sum and self.kind == "bill" else blanks
                    ) and column < self.width - (self.kind == "bill")
                    if column == shared:
                        own += [Cell(maker(), row, column, rows=size, align=self.aligns[column])] * (at == 0)
                    elif column > self.labels and shared is None and dice.chance(joins):
                        own[-1].columns, own[-1].align = own[-1].columns + 1, "center"
                    else:
                        own.append(
                            Cell(
                                "" if is_bare else nil if is_blank else maker(), row, column, align=self.aligns[column]
                            )
                        )
                is_bold = is_sum and dice.chance(0.6)
                for cell in own:
                    cell.before = space * ((is_sum and 0.3) or (row == first))
                    cell.is_bold, cell.rules = (
                        is_bold or (self.kind == "results" and dice.chance(0.08)),
                        "m" * is_sum + "s" * (at == 0 and self.outer == "groups"),
                    )
                cells += own
                row += 1

    def _labels(self) -> Callable[[], str]:
        content, dice = self.content, self.dice
        makers: dict[Callable[[], str], float] = {
            content.method: 12 * (self.kind == "results"),
            lambda: content.label(1, self.longest): 8,
            lambda: content.words(1, self.longest): 0.7,
            lambda: str(dice.randint(1990, 2024)): self.is_numeric,
            content.numbers(dice.pick("small", "range", "decimal")): 1,
            content.code: 0.7,
            lambda: (
                dice.pick(
                    "",
                    "",
                    numeral(dice.pick("1.", "（一）" if content.is_unspaced else "(a)"), dice.randint(1, 9)) + " ",
                    "– ",
                )
                + content.label(1, self.longest)
            ): 1,
        }
        return dice.weighted(makers)


def _broken(text: str, length: int) -> str:
    """With line breaks, so that few lines are longer than `length`."""
    if " " not in text and not text.isascii() and length < 6:
        return "\n".join(text[at : at + length] for at in range(0, len(text), length))
    lines = [""]
    for word in text.split():
        lines[-1:] = (
            [lines[-1], word] if lines[-1] and len(lines[-1]) + len(word) > length else [f"{lines[-1]} {word}".strip()]
        )
    return "\n".join(lines)
