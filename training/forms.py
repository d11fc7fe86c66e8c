"""The parts of forms, letters, exercises and receipts. Their lines stand in columns, but they are no tables."""

from collections.abc import Iterator
from dataclasses import replace

from training.content import numeral
from training.document import Beside, Node, Paragraph, Run
from training.looks import FIXED
from training.parts import Parts


class Forms(Parts):
    def _till(self) -> Iterator[Node]:
        """A till's receipt has no columns that last, so its lines stay as they are printed."""
        dice, content = self.dice, self.content
        amount, is_upper, width = (
            content.numbers("decimal"),
            dice.chance(0.6),
            int(self.document.width / self.body.size / 0.62),
        )
        look = replace(self.plain, after=0, leading=dice.uniform(1.05, 1.4), case="upper" if is_upper else "")

        def spread(*texts: str) -> str:
            return "".join(
                text + "\xa0" * max(1, (width // len(texts) - len(text)) * (1 if look.font in FIXED else 2))
                for text in texts[:-1]
            )

        def line(*texts: str, **changes: object) -> Paragraph:
            return Paragraph("paragraph", [Run(spread(*texts))], replace(look, **changes), end=texts[-1])

        def rule() -> Paragraph:
            return self._line(dice.pick("\xa0", "\xa0", "-" * width), look, border=dice.pick("", "top"), leading=0.7)

        yield from (
            line(content.field()[:9], dice.pick("", ": ") + dice.pick(content.date(), content.code())[:14])
            for _ in range(dice.randint(0, 3))
        )
        count, has_two_lines = dice.randint(2, 4), dice.chance(0.6)
        yield from (rule(), line(*(content.label(1, 1)[:6] for _ in range(count + 1))), rule())
        for _ in range(dice.pick(1, 1, 2, 3, 6)):
            yield from [self._line(content.label(2, 4)[:width], look)] * has_two_lines
            yield line(
                content.code() if has_two_lines else content.label(1, 2)[:12],
                *[str(dice.randint(1, 9)), amount(), amount()][: count - 1],
                amount(),
            )
        yield rule()
        margin, colon = dice.pick(0, 0, 3, 6), dice.pick("", ":", " :")
        yield from (
            line(content.label(1, 3)[:18] + colon, amount(), margin=margin, is_bold=dice.chance(0.2))
            for _ in range(dice.randint(3, 7))
        )
        if dice.chance(0.6):
            yield from (
                rule(),
                line(*(content.label(1, 1)[:8] for _ in range(3))),
                line(content.code(), amount(), amount()),
            )
        yield self._line(
            "\n".join(content.label(2, 5) for _ in range(dice.randint(1, 4))), look, align="center", before=1
        )

    def _fields(self) -> Iterator[Node]:
        dice, content = self.dice, self.content
        face, form, is_upper = (
            dice.pick("bold", "bold", ""),
            dice.pick("run on", "run on", "tabbed", "two"),
            dice.chance(0.2),
        )
        look, share = replace(self.plain, after=dice.pick(0, 0, 0.4, 1)), dice.uniform(0.2, 0.4)

        def label() -> Run:
            return Run((content.field().upper() if is_upper else content.field()) + content.colon, face)

        for _ in range(dice.randint(1, 5)):
            if form == "two" and self.document.column_width > 300:
                yield Beside(
                    [[Paragraph("paragraph", [label(), Run(content.value())], look)] for _ in range(2)], (0.55, 0.45)
                )
            else:
                hang = share * self.document.column_width / look.size * (form == "tabbed")
                runs = [Run(content.value())] if hang else [label(), Run(content.value())]
                yield Paragraph("paragraph", runs, replace(look, hang=hang), label().text.strip() * bool(hang))
        yield self._line(" ", after=0)

    def _drill(self) -> Iterator[Node]:
        """Single words in large type, spread over a line, as in a school book."""
        dice, scale = self.dice, self.dice.uniform(1, 1.6)
        for _ in range(dice.randint(1, 3)):
            words = (
                dice.pick(self.content.words(1, 1), self.content.words(1, 1)[:1], self.content.number("small"))
                for _ in range(dice.randint(4, 10))
            )
            yield self._line(
                ("\xa0" * dice.randint(1, 5)).join(words), size=self.body.size * scale, margin=2, after=0.4
            )

    def _problems(self) -> Iterator[Node]:
        """Numbered exercises or answers. The first line of each may be as short as a heading."""
        dice, content, first = self.dice, self.content, self.dice.randint(1, 9)
        look = replace(self.plain, hang=dice.pick(0, 1.5, 2), before=dice.pick(0, 0.5, 1), after=0.2)
        lead = Run(f"{content.label(1, 1)}{dice.pick('. ', content.colon)}" * dice.chance(0.5), "italic")
        for number in range(first, first + dice.randint(2, 4)):
            choices = "\xa0\xa0".join(f"{numeral('(1)', at)} {content.words(1, 2)}" for at in (1, 2, 3))
            text = dice.pick(content.label(1, 3), content.sentence(), content.sentences(2, 3), choices)
            yield Paragraph("item", [lead, Run(text)], look, f"{number}.")
            yield from dice.pick(self._formula, self._drill, tuple)()

    def _blanks(self) -> Iterator[Node]:
        dice = self.dice
        for _ in range(dice.randint(1, 4)):
            fields = (
                f"{self.content.field()}{dice.pick(':', '')} {'_' * dice.randint(6, 22)}"
                for _ in range(dice.randint(1, 3))
            )
            yield self._line(" ".join(fields), after=0.8)

    def _choice(self) -> Iterator[Node]:
        dice, content = self.dice, self.content
        if self.genre == "filing":
            yes, no = dice.sample([dice.pick("□", "☐"), dice.pick("√", "☑", "☒")], 2)
            answer = dice.pick(
                f"{yes}{content.words(1, 1)} {no}{content.words(1, 2)}",
                f"{yes}{content.words(1, 1)} {no}{content.words(1, 1)}",
                content.label(1, 2),
            )
            look = replace(self.plain, size=self.body.size * dice.pick(0.85, 1, 1))
            yield from (self._line(text, look) for text in [content.label(3, 12)] * dice.chance(0.4) + [answer])
        else:
            marks = (
                [numeral("A.", number) for number in range(1, 5)]
                if self.genre == "exercises"
                else ["☐"] * dice.randint(2, 4)
            )
            yield self._line(content.label(3, 9) + dice.pick("?", ":"), after=0.2)
            yield self._line(
                ("\u2003" * dice.randint(1, 3)).join(f"{mark} {content.label(1, 2)}" for mark in marks),
                margin=1,
                after=0.6,
            )

    def _address(self) -> Iterator[Node]:
        fake = self.content.fake
        parts = [
            [
                self._line(
                    f"{fake.name()}\n{fake.company()}\n{fake.address()}", after=1.2, leading=min(1.3, self.body.leading)
                )
            ]
            for _ in range(2)
        ]
        yield Beside(parts, (0.55, 0.45)) if self.document.column_width > 300 and self.dice.chance(0.4) else parts[0][0]

    def _names(self) -> Iterator[Node]:
        count = self.dice.randint(1, 3 if self.document.columns == 1 else 1)
        lists = ("\n".join(self.content.fake.name() for _ in range(self.dice.randint(2, 6))) for _ in range(count))
        yield Beside([[self._line(each, after=1)] for each in lists], [1 / count] * count)

    def _signatures(self) -> Iterator[Node]:
        dice, fake, count = self.dice, self.content.fake, self.dice.pick(1, 1, 2)
        yield self._line(self.content.label(1, 2) + ",", before=1, after=2)
        border, is_bold, case = dice.pick("", "top"), dice.chance(0.35), dice.pick("", "", "upper")
        parts = [
            [self._line(f"{fake.name()}\n{self.content.label()}", border=border, is_bold=is_bold, case=case, after=1)]
            for _ in range(count)
        ]
        yield Beside([*parts, []][:2], (0.5, 0.5))

    def _boxes(self) -> Iterator[Node]:
        """Columns of tick boxes."""
        dice, count = self.dice, self.dice.randint(2, 4 if self.document.columns == 1 else 2)
        look, box = replace(self.plain, after=0, size=self.body.size * 0.9), dice.pick("☐ ", "□ ", "")
        lists = [
            [self._line(box + self.content.label(1, 2), look) for _ in range(dice.randint(2, 6))] for _ in range(count)
        ]
        yield from (Beside(lists, [1 / count] * count), self._line("\xa0", look))

    def _closing(self) -> Iterator[Node]:
        """The last lines of a signed text, which may be set as boldly as a heading."""
        dice, content = self.dice, self.content
        look = replace(self.plain, is_bold=dice.chance(0.6), is_italic=dice.chance(0.2), before=dice.pick(0.5, 1, 2))
        lines = [
            f"{content.words(1, 3).capitalize()} {content.fake.name()}",
            content.field() + content.colon + content.fake.name(),
            content.field() + content.colon + content.date(),
            content.fake.url(),
            f"{content.fake.phone_number()} | {content.fake.email()}",
        ]
        yield from (self._line(text, look) for text in dice.sample(lines, dice.randint(1, 3)))
