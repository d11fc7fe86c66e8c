"""The parts of running text. Many are lines that look like headings or tables, but are not."""

from collections.abc import Iterator
from dataclasses import replace

from ce_core.model.blocks import BlockKind
from training.content import Content, numeral
from training.document import Beside, Document, Look, Node, Paragraph, Run
from training.looks import House


class Parts:
    """Each method without arguments makes the part that `genres.py` knows by its name."""

    def __init__(self, content: Content, genre: str, house: House, document: Document, *, is_latex: bool) -> None:
        self.content, self.genre, self.house, self.document, self.is_latex = content, genre, house, document, is_latex
        self.dice, self.body, self.plain = content.dice, house.body, replace(house.body, indent=0, align="left")
        self.counts = [self.dice.randint(0, 6), self.dice.randint(0, 3), 0]  # the sections so far, by rank

    def _line(self, text: str, look: Look | None = None, kind: BlockKind = "paragraph", **changes: object) -> Paragraph:
        return Paragraph(kind, [Run(text)], replace(look or self.plain, **changes))

    def _heading(self, rank: int, text: str = "") -> Paragraph:
        self.counts[rank:] = [self.counts[rank] + 1, 0, 0][: 3 - rank]
        form, look = self.house.numberings[rank], self.house.headings[rank]
        if "1.1" in form:
            marker = ".".join(str(max(1, count)) for count in self.counts[: rank + 1]) + "." * form.endswith(".")
        else:
            marker = numeral(form, self.counts[rank])
        end = self.dice.weighted(
            {
                self.house.heading_end: 30,
                "?": 1,
                f" ({self.content.words(1, 2)})": 1.5,
                f" {self.dice.randint(1, 2024)}": 0.7,
                ".": 0.3,
            }
        )
        if self.house.is_typed and self.dice.chance(0.2):  # a typist does not keep to a style
            changes = {"before": self.dice.pick(0, 1.2, 2.4), "after": self.dice.pick(0, 1.2), "margin": 2}
            look = replace(look, **dict([self.dice.choice(list(changes.items()))]))
        return Paragraph(
            "heading",
            [Run(text or self.content.title() + end)],
            replace(look, hang=look.hang * (len(marker) < 6)),
            marker,
        )

    def _prose(self) -> Iterator[Node]:
        faces = (
            ("maths", "italic")
            if self.is_latex and self.genre == "paper"
            else ("code", "code", "bold")
            if self.genre == "manual"
            else ("italic", "bold", "underlined")
        )
        yield Paragraph("paragraph", self.content.prose(1, self.dice.pick(2, 4, 7), faces), self.body)

    def _short(self) -> Iterator[Node]:
        content = self.content
        yield self._line(
            self.dice.pick(
                content.sentence(),
                content.label(2, 8) + self.dice.pick(".", content.colon.strip(), ""),
                content.label(1, 2) + self.dice.pick(".", ""),
                content.fake.url(),
            ),
            self.body,
        )

    def _lead(self) -> Iterator[Node]:
        """Paragraphs that open with a few words in another face."""
        dice = self.dice
        face, end, is_upper = (
            dice.pick("bold", "bold", "bold", "italic", "underlined"),
            dice.pick(". ", ": ", " – ", " "),
            dice.chance(0.2),
        )
        for _ in range(dice.randint(1, 3)):
            lead = dice.pick(self.content.title(), f"{self.content.label(1, 1)} {dice.randint(1, 9)}") + end
            yield Paragraph(
                "paragraph", [Run(lead.upper() if is_upper else lead, face), *self.content.prose(1, 3)], self.body
            )

    def _notice(self) -> Iterator[Node]:
        dice = self.dice
        text = dice.pick(self.content.sentences(1, 2), self.content.label(4, 9) + dice.pick(".", "!"))
        yield self._line(
            text,
            is_bold=dice.chance(0.75),
            is_italic=dice.chance(0.3),
            case=dice.pick("", "", "upper"),
            align=dice.pick("left", "left", "center"),
            border=dice.pick("", "", "", "all", "fill"),
            before=0.5,
            after=0.8,
        )

    def _quote(self) -> Iterator[Node]:
        yield self._line(
            self.dice.pick("“{}”", "{}").format(self.content.sentences(1, 2)),
            size=self.body.size * self.dice.pick(0.9, 1.2, 1.3, 1.6),
            is_bold=self.dice.chance(0.3),
            colour=self.dice.pick(self.body.colour, self.house.title.colour),
            is_italic=self.dice.chance(0.6),
            margin=1.5,
            before=0.7,
            after=0.7,
        )

    def _verse(self) -> Iterator[Node]:
        yield self._line(
            "\n".join(self.content.label(4, 7) + self.dice.pick("", ",", ";") for _ in range(4)),
            margin=3,
            before=0.6,
            after=0.6,
        )

    def _items(self, depth: int = 0) -> Iterator[Node]:
        dice, content, look = self.dice, self.content, self.house.item
        form = self.house.markers[depth + 3 * dice.chance(0.4)]
        length, is_bold, count = (
            dice.pick("words", "words", "sentence", "long", "lead"),
            dice.chance(0.06),
            dice.randint(1 + (depth == 0), 6),
        )
        look = replace(
            look,
            margin=look.margin + depth * max(1.5, look.hang),
            is_bold=is_bold and length == "words",
            indent=self.body.indent * (not look.hang),
        )
        if not depth and dice.chance(0.4):
            yield self._line(content.label(3, 10) + content.colon.strip(), self.body)
        is_lower = dice.chance(0.2)
        for number in range(1, count + 1):
            runs = (
                [Run(content.words(1, 8) if is_lower else content.label(1, 8))]
                if length == "words"
                else content.prose(1, 3 if length == "long" else 1)
            )
            runs = (
                [Run(content.label() + content.colon, "code" if self.genre == "manual" and is_lower else "bold"), *runs]
                if length == "lead"
                else runs
            )
            yield Paragraph(
                "item",
                runs,
                replace(look, after=max(look.after, self.body.after) if number == count and not depth else look.after),
                numeral(form, number),
            )
            if depth < 2 and dice.chance(0.13):
                yield from self._items(depth + 1)
            elif dice.chance(0.05):
                yield from (
                    self._code()
                    if self.genre == "manual"
                    else [
                        Paragraph(
                            "paragraph",
                            content.prose(1, 2),
                            replace(look, margin=look.margin + look.hang, hang=0, before=0.5, after=0.5, is_bold=False),
                        )
                    ]
                )

    def _terms(self) -> Iterator[Node]:
        """Numbered sentences that go on in lettered parts."""
        dice, content, form = self.dice, self.content, self.dice.pick("a.", "i.", "i.", "(a)", "(i)")
        look, step = replace(self.plain, after=dice.pick(0, 0, 0.3), hang=dice.pick(0, 0, 1.5)), dice.uniform(1.2, 3)
        for number in range(1, dice.randint(3, 4)):
            yield Paragraph("item", [Run(content.words(2, 12).capitalize())], look, f"{number}.")
            for part in range(1, dice.pick(1, 3, 3, 4)):
                runs = [Run(content.words(2, 7) + dice.pick(";", ";", ",", "."))]
                yield Paragraph("item", runs, replace(look, margin=step), numeral(form, part))

    def _emphasis(self) -> Iterator[Node]:
        """A line that only starts in bold."""
        runs = [Run(self.content.label(2, 5) + " ", "bold"), Run(self.content.words(1, 4))]
        yield Paragraph("paragraph", runs, replace(self.plain, after=self.dice.pick(0.3, 1, 2.5)))
        yield from self._prose()

    def _boxed(self) -> Iterator[Node]:
        """Columns of running text, each in a frame. With no row of heads, they are no table."""
        count = self.dice.pick(2, 2, 3)
        texts: list[list[Node]] = [[self._line(self.content.sentences(4, 9), self.body)] for _ in range(count)]
        yield Beside(texts, [1 / count] * count, is_framed=True)

    def _stress(self) -> Iterator[Node]:
        """A paragraph with so long a stretch in another face that this may fill one of its lines."""
        dice, content = self.dice, self.content
        stressed = Run(content.label(5, 16) + dice.pick("", "", ".", ":"), dice.pick("bold", "bold", "italic"))
        runs = [Run(content.words(4, 20).capitalize() + " "), stressed, Run(" "), *content.prose(0, 1)]
        yield Paragraph("paragraph", runs, self.body)

    def _clauses(self) -> Iterator[Node]:
        for number in range(1, self.dice.randint(2, 5)):
            look = replace(self.body, indent=0, hang=self.house.item.hang and 3, after=max(0.4, self.body.after))
            yield Paragraph("paragraph", self.content.prose(1, 3), look, f"{self.counts[0] + 1}.{number}")

    def _references(self) -> Iterator[Node]:
        form, look = (
            self.dice.pick("[1]", "[1]", "1.", ""),
            replace(self.house.small, align=self.body.align, hang=2, after=self.dice.pick(0, 0.3, 0.7)),
        )
        look = replace(look, size=self.body.size * self.dice.pick(0.8, 0.8, 0.9, 1))
        yield self._line(self.dice.pick("References", "Bibliography"), self.house.headings[0], "heading", hang=0)
        for number in range(1, self.dice.randint(4, 40 if self.genre == "bibliography" else 16)):
            yield Paragraph(
                "item" if form else "paragraph",
                self.content.reference(),
                look if form else replace(look, hang=0, margin=1.5, indent=-1.5),
                numeral(form, number),
            )

    def _code(self) -> Iterator[Node]:
        most = int(self.document.column_width / self.house.code.size / 0.62 - self.house.code.margin * 2)
        lines = self.content.listing().split("\n")
        if self.house.numbers_code:
            lines = [f"{number:2}{' ' * self.house.numbers_code}{line}" for number, line in enumerate(lines, 1)]
        yield self._line("\n".join(line[:most] for line in lines), self.house.code, "code")

    def _theorem(self) -> Iterator[Node]:
        dice, content = self.dice, self.content
        end = dice.pick(". ", " ", f" ({content.label()}). ")
        name = f"{content.label(1, 1)} {dice.randint(1, 9)}.{dice.randint(1, 9)}{end}"
        yield Paragraph(
            "paragraph",
            [Run(name, "bold"), Run(content.sentences(1, 2), "italic")],
            replace(self.plain, before=0.6, after=0.6),
        )
        yield from self._formula() if dice.chance(0.5) else ()
        proof = dice.pick([Run(content.label(1, 4))], content.prose(1, 3))
        yield Paragraph(
            "paragraph", [Run(content.label(1, 1) + ". ", "italic"), *proof], replace(self.plain, before=0.6)
        )

    def _algorithm(self) -> Iterator[Node]:
        """Pseudocode, whose keywords are bold and may fill a line."""
        dice, content, depth = self.dice, self.content, 0
        look = replace(self.plain, after=0, leading=1.2)
        title = [Run(f"Algorithm {dice.randint(1, 5)} ", "bold"), Run(content.label(2, 6))]
        yield Paragraph("caption", title, replace(look, before=1, border="bottom"))
        for _ in range(dice.randint(5, 14)):
            step = Run(content.formula(1), "maths") if self.is_latex else Run(content.words(1, 5))
            word, change = dice.pick("for", "if", "while"), dice.pick(0, 0, 1, -1 if depth else 1)
            runs = {0: [step], 1: [Run(f"{word} ", "bold"), step, Run(" do", "bold")], -1: [Run(f"end {word}", "bold")]}
            yield Paragraph("paragraph", runs[change], replace(look, margin=1 + depth + min(0, change)))
            depth += change
        yield self._line(f"end {dice.pick('for', 'if')}", look, is_bold=True, margin=1, after=1.2, border="bottom")

    def _byline(self, look: Look) -> Paragraph:
        text = f"{self.content.label(1, 1)[:2]} {self.content.fake.name()}"
        return self._line(text, look, is_bold=self.dice.chance(0.6), case=self.dice.pick("", "upper"))

    def _article(self) -> Iterator[Node]:
        """One or two stories of a newspaper, side by side. Each has a headline of its own size over its columns."""
        dice, content = self.dice, self.content

        def story(columns: int) -> Iterator[Node]:
            size = self.body.size * dice.uniform(1.15, 1.5 + 0.5 * columns)
            look = replace(self.house.title, size=size, is_bold=dice.chance(0.7), before=0.5, after=0.3)
            yield self._line(content.label(3, 9), look, "heading")
            if dice.chance(0.25):
                yield self._line(
                    content.label(4, 9), look, "heading", size=max(1.1 * self.body.size, size / 2), before=0
                )
            yield from [self._byline(replace(self.plain, align=look.align, after=0.5))] * dice.chance(0.5)
            texts = [[Paragraph("paragraph", content.prose(2, 3), self.body) for _ in range(2)] for _ in range(columns)]
            yield Beside(texts, [1 / columns] * columns, is_framed=dice.chance(0.1))

        widths = dice.pick((4,), (3,), (3, 1), (1, 3), (2, 2), (2, 1))
        yield Beside([list(story(each)) for each in widths], [each / sum(widths) for each in widths])

    def _teaser(self) -> Iterator[Node]:
        """A heading of several lines, which wraps or which its author broke, over a little text."""
        dice, content = self.dice, self.content
        look = replace(self.house.headings[0], hang=0, leading=dice.uniform(1, 1.5))
        look = replace(look, size=look.size * dice.pick(1, 1, 1.3, 1.8))
        lines = [content.label(1, 4), *(content.words(1, 4) for _ in range(dice.pick(1, 1, 2)))]
        text = dice.pick("\n".join(lines), "\n".join(lines).title(), content.label(6, 12))
        yield self._line(text, look, "heading")
        yield from dice.pick(self._prose, self._prose, self._items, self._lead)()

    def _display(self) -> Iterator[Node]:
        """A flyer's centred lines, of which the short and large one is the heading."""
        dice, content, size = self.dice, self.content, self.body.size
        look = replace(self.house.title, align="center", before=0.8, after=0.3, size=size * dice.uniform(1.3, 2.4))
        yield self._line(content.title(), look, "heading")
        look = replace(
            self.plain,
            align="center",
            size=size * dice.uniform(1, 1.25),
            colour=dice.pick(look.colour, self.body.colour),
        )
        lines = [
            content.date(),
            content.sentence(),
            content.fake.address(),
            content.fake.url(),
            content.label(5, 9) + "!",
        ]
        for text in dice.sample(lines, dice.randint(1, 4)):
            yield self._line(text, look, is_bold=dice.chance(0.4), is_italic=dice.chance(0.2))

    def _formula(self) -> Iterator[Node]:
        dice = self.dice
        runs = (
            [Run(self.content.formula(dice.randint(2, 3)), "maths")]
            if self.is_latex
            else [
                Run(
                    self.content.fake.bothify(
                        dice.pick("? = #? + ?² − #", "?(x) = (? + #) / ?", "∑ ? × ? ≤ #.#", "α = ?/# + β(? − ?)")
                    ).lower(),
                    "italic",
                )
            ]
        )
        yield Paragraph(
            "formula",
            runs,
            replace(self.plain, align="center", before=0.6, after=0.6),
            end=f"({dice.randint(1, 30)})" * dice.chance(0.6),
        )
        if dice.chance(0.2):
            yield Paragraph(
                "paragraph",
                [Run(self.content.label(1, 1) + ". ", dice.pick("bold", "italic")), Run(self.content.label(1, 3))],
                self.plain,
            )
            yield from self._formula()
        elif dice.chance(0.6):
            yield Paragraph(
                "paragraph",
                [Run(self.content.words(1, 9) + ". "), *self.content.prose(0, 2)],
                replace(self.body, indent=0),
            )

    def _dated(self) -> Iterator[Node]:
        for _ in range(self.dice.randint(1, 3)):
            yield Paragraph(
                "paragraph",
                [Run(self.content.fake.company(), "bold"), Run(f", {self.content.fake.city()}")],
                replace(self.plain, after=0),
                end=self.content.date(),
            )
            yield from self._prose()

    def _contents(self) -> Iterator[Node]:
        dice, page, has_leader, is_numbered = self.dice, 1, self.dice.chance(0.75), self.dice.chance(0.6)
        yield self._line(
            "Contents" if self.content.is_english else self.content.label(1, 1),
            self.house.headings[0],
            "heading",
            hang=0,
        )
        for number in range(1, dice.randint(5, 18)):
            is_minor, page = dice.chance(0.5), page + dice.randint(0, 9)
            look = replace(self.plain, margin=1.5 * is_minor, is_bold=not is_minor and is_numbered, after=0.2)
            text = f"{number}{'.1' * is_minor} " * is_numbered + self.content.title()[:45]
            yield Paragraph("paragraph", [Run(text)], look, end=str(page), has_leader=has_leader)
