"""Tables and figures, with the captions, units and notes around them."""

from collections.abc import Iterator
from dataclasses import replace

from training.document import Beside, Figure, Float, Node, Paragraph, Run
from training.forms import Forms
from training.ruling import dressed
from training.tables import make_table, table_of_rows


class Floats(Forms):
    def _caption(self, word: str) -> Paragraph:
        dice, content = self.dice, self.content
        word = (
            {"Table": "表", "Figure": "图"}[word]
            if content.is_unspaced
            else dice.pick(word, word, word.upper(), word[:3] + ".")
        )
        label = (
            f"{word} {dice.pick(dice.randint(1, 12), dice.randint(1, 12), '2.3', 'A-1', 'IV')}"
            f"{dice.pick(': ', '. ', ' ', chr(10))}"
        )
        return Paragraph(
            "caption",
            [Run(label, dice.pick("bold", "")), Run(dice.pick(content.label(3, 10), content.sentences(1, 2)))],
            self.house.caption,
        )

    def _table(self, kind: str) -> Iterator[Node]:
        dice, content, document = self.dice, self.content, self.document
        is_wide = document.columns > 1 and dice.chance(0.35)
        side = (
            dice.pick("left", "right")
            if document.columns == 1 and kind in ("results", "statistics") and dice.chance(0.05)
            else ""
        )
        width = document.width * 0.5 if side else document.width if is_wide else document.column_width
        nodes: list[Node] = [
            make_table(content, kind, self.plain, width, 34 if document.columns == 1 else 16, self.genre)
        ]
        if dice.chance(0.3 * (self.genre == "filing")):
            nodes.insert(
                0, self._line(f"{content.label(1, 1)}{content.colon}{content.words(1, 2)}", align="right", after=0.1)
            )
        if dice.chance(0.4 if self.genre == "filing" else 0.1):
            nodes.insert(
                0, self._line(content.label(3, 10) + dice.pick("", content.colon.strip()), after=dice.pick(0, 0.2, 1))
            )
        if dice.chance({"paper": 0.95, "report": 0.75, "results": 0.4, "magazine": 0.5}.get(self.genre, 0.07)):
            nodes.insert(0 if dice.chance(0.8) else len(nodes), self._caption("Table"))
        if kind in ("statistics", "accounts", "results") and dice.chance(0.5 if self.genre == "report" else 0.1):
            openings = dice.sample(
                [content.label(1, 1) + content.colon, content.label(1, 1) + content.colon, "* ", "(1) "],
                dice.randint(1, 3),
            )
            nodes += (
                self._line(opening + dice.pick(content.sentence(), content.label(2, 6)), self.house.small)
                for opening in openings
            )
        yield Float(nodes, is_wide, side)
        if side:
            yield Paragraph("paragraph", content.prose(8, 12), self.body)

    def _sidebar(self) -> Iterator[Node]:
        """A narrow column of short sections, beside running text. A section has lines of facts, or a small table."""
        dice, content, side = self.dice, self.content, list[Node]()
        look = replace(self.house.headings[dice.randint(0, 2)], hang=0, border=dice.pick("", "bottom", "fill"))
        for _ in range(dice.randint(1, 4)):
            side.append(self._line(content.label(), look, "heading"))
            if dice.chance(0.3):
                rows = [[content.field()[:14], content.number("money")] for _ in range(dice.randint(3, 8))]
                table = table_of_rows(rows, self.house.small, 0.3 * self.document.column_width)
                table = dressed(replace(table, header_rows=0), dice, "fields")
                side.append(Float([replace(table, is_full_width=True)]))
                continue
            for _ in range(dice.randint(1, 4)):
                fact = dice.pick(f"{content.field()}{content.colon}{content.value()}", content.label(2, 9))
                side.append(self._line(fact, self.house.small))
        main, step = [node for _ in range(dice.randint(2, 4)) for node in self._prose()], dice.pick(1, -1)
        main = [self._heading(1), *main] if dice.chance(0.4) else main
        yield Beside([side, main][::step], (0.32, 0.68)[::step], is_framed=dice.chance(0.25))

    def _profile(self) -> Iterator[Node]:
        """A picture beside a heading and a few lines, as of a speaker or a product."""
        dice, content, step = self.dice, self.content, self.dice.pick(1, 1, -1)
        width = 0.22 * self.document.column_width
        picture = Figure((width, width * dice.uniform(0.7, 1.3)), [(0, 0, 1, 1)], [], self.plain, is_chart=True)
        look = replace(dice.choice(self.house.headings), hang=0, before=0, after=dice.pick(0, 0.3, 1.5))
        name = self._line(dice.pick(content.label(1, 3), content.fake.name()), look, "heading")
        lines = dice.pick(content.sentences(1, 4), "\n".join(content.label(2, 7) for _ in range(dice.randint(1, 3))))
        text = [name, self._line(lines, is_italic=dice.chance(0.2))]
        yield Beside([[Float([picture])], text][::step], (0.28, 0.72)[::step], is_framed=dice.chance(0.2))

    def _logo(self) -> Iterator[Node]:
        """A name in large type beside an emblem."""
        size = self.dice.uniform(12, 28)
        look = replace(self.house.title, size=size, case="")
        labels = [(0.25, 0.25, self.content.fake.company()[:12], False)]
        yield Float([Figure((10 * size, 2.4 * size), [(0, 0, 0.22, 1)], labels, look, is_chart=True)])

    def _map(self) -> Iterator[Node]:
        """A picture with words strewn over it, which may be larger and bolder than the text."""
        dice = self.dice
        look = replace(self.plain, size=self.body.size * dice.uniform(0.7, 1.6), is_bold=dice.chance(0.5))
        heights = dice.sample(range(7), dice.randint(1, 7))
        labels = [(dice.uniform(0, 0.7), at / 7, self.content.label(1, 2)[:12], False) for at in heights]
        shapes = dice.pick([(0, 0, 1, 1)], [(dice.uniform(0, 0.7), dice.uniform(0, 0.7), 0.25, 0.25) for _ in range(4)])
        yield Float(
            [Figure((0.8 * self.document.column_width, dice.uniform(150, 260)), shapes, labels, look, is_chart=True)]
        )

    def _plots(self) -> tuple[list[tuple[float, float, float, float]], list[tuple[float, float, str, bool]]]:
        """The shapes and labels of one or two framed plots. Their grid lines and legends look much like a table."""
        dice, content, count = self.dice, self.content, self.dice.randint(1, 2)
        width, steps, has_grid, shapes, labels = 0.8 / count, dice.randint(3, 5), dice.chance(0.5), [], []
        for left in (0.12, 0.62)[:count]:
            across, down = (
                [start + length * at / steps for at in range(steps)]
                for start, length in ((left, width - 0.03), (0.1, 0.7))
            )
            cells = [(x, y, (width - 0.03) / steps, 0.7 / steps) for x in across for y in down]
            shapes += cells if has_grid else [(left, 0.1, width - 0.03, 0.7)]
            value, x, y = (
                content.numbers(dice.pick("small", "decimal")),
                left + dice.uniform(0.02, width / 2),
                dice.uniform(0.12, 0.5),
            )
            labels += [(left - 0.06, each, value()[:4], False) for each in down] + [
                (each, 0.82, value()[:4], False) for each in across
            ]
            labels += [(x, y + 0.08 * at, content.method()[:12], False) for at in range(dice.randint(0, 3))]
            labels += [(left + width / 4, y, content.label(1, 2)[:16], False) for y in (0, 0.91) if dice.chance(0.6)]
        return shapes, labels

    def _figure(self) -> Iterator[Node]:
        dice, content, count = self.dice, self.content, self.dice.randint(3, 8)
        kind = dice.pick("chart", "chart", "plots", "plots", "diagram", "picture")
        shapes, labels = [(0.0, 0.0, 1.0, 1.0)], []
        if kind == "chart":
            step, name = (
                dice.pick(0.2, 5, 10, 500),
                dice.pick(
                    content.numbers("small"), lambda: content.label(1, 1)[:7], lambda: str(dice.randint(2000, 2020))
                ),
            )
            heights = [dice.uniform(0.1, 0.65) for _ in range(count)]
            shapes = [(0.17 + 0.8 * at / count, 0.8 - height, 0.4 / count, height) for at, height in enumerate(heights)]
            labels = [(0.07, 0.76 - 0.13 * at, f"{step * at:g}", False) for at in range(6)] + [
                (left, 0.82, name(), False) for left, *_ in shapes
            ]
            labels += [(left, top - 0.08, str(dice.randint(1, 99)), False) for left, top, *_ in shapes] * dice.chance(
                0.4
            )
            labels += dice.sample(
                [
                    (0.0, 0.25, content.column_head()[:18], True),
                    (0.45, 0.91, content.column_head(), False),
                    (0.3, 0.0, content.label(2, 4), False),
                    (0.72, 0.08, content.method(), False),
                ],
                dice.randint(1, 4),
            )
        elif kind == "plots":
            shapes, labels = self._plots()
        elif kind == "diagram":
            places = dice.sample(
                [(0.34 * column, 0.26 * row + dice.uniform(0, 0.06)) for column in range(3) for row in range(4)], count
            )
            shapes, labels = (
                [(*place, 0.27, 0.17) for place in places],
                [(left + 0.02, top + 0.04, content.label(1, 2)[:13], False) for left, top in places],
            )
        look = replace(
            self.house.running, size=min(11, self.body.size * dice.uniform(0.55, 1.1)), case="", is_italic=False
        )
        size = min(380, self.document.column_width * dice.uniform(0.75, 1)), dice.uniform(100, 190)
        yield Float(
            [
                Figure(size, shapes, labels, look, kind in ("chart", "picture")),
                *[self._caption("Figure")] * dice.chance(0.8),
            ]
        )
