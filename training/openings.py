"""What stands at the top of a document's first page: a letterhead, a title, and the lines under it."""

from collections.abc import Iterator
from dataclasses import replace

from training.document import Beside, Look, Node, Paragraph, Run
from training.floats import Floats


class Openings(Floats):
    def _opening(self) -> Iterator[Node]:
        dice, content, title, fake = self.dice, self.content, self.house.title, self.content.fake
        under = replace(
            self.plain,
            align=title.align,
            size=self.body.size * dice.pick(0.9, 1, 1, 1.1, 1.2),
            after=dice.pick(0.3, 1),
            leading=min(1.3, self.body.leading),
        )
        if self.genre == "memo":
            yield from self._broken_title() if dice.chance(0.6) else ()
            return
        is_a_letter = self.genre in ("letter", "invoice", "receipt")
        if is_a_letter or (self.genre in ("minutes", "form", "sheet", "flyer") and dice.chance(0.35)):
            align = dice.pick("left", "center", "right")  # a letterhead's name may or may not count as a heading
            yield self._line(
                fake.company(),
                title,
                dice.pick("heading", "paragraph"),
                size=self.body.size * dice.uniform(1, 1.8),
                align=align,
                after=0.1,
            )
            yield self._line(
                f"{fake.address()}\n{fake.phone_number()}",
                under,
                align=align,
                after=1.5,
                is_bold=dice.chance(0.2),
                size=self.body.size * dice.pick(0.8, 1),
            )
        if self.genre == "letter":
            yield self._line(content.date(), after=1, align=dice.pick("left", "right"))
            yield from self._address()
            if dice.chance(0.5):
                subject, is_bold = f"{dice.pick('Re', 'RE', 'Subject')}: {content.label(3, 9)}", dice.chance(0.7)
                yield self._line(subject, self.plain, "heading" if is_bold else "paragraph", is_bold=is_bold, after=1)
            yield self._line(f"{content.label(1, 1)} {fake.name()}{dice.pick(',', ':')}", after=1)
            return
        if self.genre == "receipt":
            return
        if self.genre in ("paper", "results", "bibliography"):
            yield from self._front_matter(under)
        elif dice.chance(0.55 if self.genre in ("minutes", "form", "contract", "sheet") else 0.15):
            yield from self._typed_title()
        else:
            yield from self._title(under)

    def _details(self, count: int) -> list[str]:
        content, fake = self.content, self.content.fake
        time = f"{content.date()}, {self.dice.randint(1, 9)}:30 PM"
        field, place = f"{content.field()}{content.colon}{content.value()}", f"{fake.street_address()}, {fake.city()}"
        return self.dice.sample([content.date(), fake.name(), fake.street_address(), place, time, field], count)

    def _typed_title(self) -> Iterator[Node]:
        """A body's name, a title, a date and a place, line under line and all in much the same type."""
        dice, content = self.dice, self.content
        look = replace(self.house.title, after=dice.pick(0, 0, 0, 0.4, 1), leading=min(1.35, self.body.leading))
        look = replace(look, size=self.body.size * dice.pick(1, 1, 1, 1.1, 1.2, 1.35), is_bold=dice.chance(0.88))
        look = look if look.is_bold else replace(look, align="center")
        titles = [dice.pick(content.fake.company(), content.label(3, 6))] * dice.chance(0.6) + [content.title()]
        yield from (self._line(text, look, "heading") for text in titles)
        look = replace(look, size=dice.pick(look.size, self.body.size), is_bold=look.is_bold and dice.chance(0.6))
        yield from (self._line(text, look) for text in self._details(dice.pick(0, 1, 1, 2, 2, 3)))
        yield self._line("\xa0", after=dice.pick(0, 0, 1))

    def _broken_title(self) -> Iterator[Node]:
        """A short title, or a longer one that its author broke into two lines."""
        dice, content = self.dice, self.content
        rest = dice.pick("", "", f"\n{content.words(1, 2)} {content.label(1, 3)}", f"\n{content.words(2, 5)}")
        size, leading = self.body.size * dice.uniform(1.1, 1.9), dice.uniform(1.1, 1.6)
        yield self._line(content.label(1, 4) + rest, self.house.title, "heading", size=size, leading=leading)

    def _title(self, under: Look) -> Iterator[Node]:
        dice, content, title, size = self.dice, self.content, self.house.title, self.body.size
        if dice.chance(0.15):  # a series or a rubric, in small type
            yield self._line(content.label(1, 4), under, case=dice.pick("", "upper"), after=dice.pick(0.3, 3))
        main = self._line(content.title(), title, "heading", before=dice.pick(0, 0, 0, 1, 5))
        if self.document.width > 400 and dice.chance(0.15):
            aside = self._line("\n".join(self._details(dice.randint(1, 3))), self.house.running, align="right")
            yield Beside([[main], [aside]], (0.68, 0.32))
        else:
            yield main
        if dice.chance(0.2):
            yield self._line(content.title(), title, "heading", size=max(size * 1.1, title.size * 0.75))
        elif dice.chance(0.2):
            yield self._line(content.label(4, 12), under, is_italic=dice.chance(0.4), after=1.2)
        if self.genre == "magazine":
            yield self._line(content.sentence(), under, size=size * dice.uniform(1.1, 1.5), is_bold=dice.chance(0.3))
            yield self._byline(under)
        elif lines := self._details(dice.pick(0, 0, 1, 2, 3) * (self.genre != "slides")):
            yield self._line("\n".join(lines), under, is_bold=dice.chance(0.4), after=1.2)

    def _front_matter(self, under: Look) -> Iterator[Node]:
        """A paper's title, authors and abstract."""
        dice, content, fake = self.dice, self.content, self.content.fake
        yield self._line(dice.pick(content.label(4, 14), content.title()), self.house.title, "heading")
        people = [f"{fake.name()}\n{fake.company()}\n{fake.email()}" for _ in range(dice.randint(2, 3))]
        if dice.chance(0.4):
            yield Beside(
                [[self._line(each, under, align="center", after=1.5)] for each in people],
                [1 / len(people)] * len(people),
            )
        else:
            yield self._line(", ".join(fake.name() for _ in range(dice.randint(1, 6))), under, is_bold=dice.chance(0.3))
            yield self._line(
                f"{fake.company()}, {fake.city()}\n{fake.email()}",
                under,
                size=self.house.small.size,
                is_italic=dice.chance(0.5),
                after=1.5,
            )
        abstract = replace(
            self.body, size=self.body.size * 0.9, margin=dice.pick(0, 3), is_bold=dice.chance(0.15), after=1
        )
        if dice.chance(0.6):
            yield self._line(
                "Abstract",
                self.house.headings[0],
                "heading",
                size=self.body.size * dice.pick(0.9, 1, 1.2),
                align=dice.pick("center", "center", "left"),
                is_bold=True,
            )
            yield Paragraph("paragraph", content.prose(3, 6), abstract)
        else:
            yield Paragraph(
                "paragraph", [Run(dice.pick("Abstract—", "Abstract. "), "bold"), *content.prose(3, 6)], abstract
            )
        yield Paragraph(
            "paragraph",
            [Run("Keywords: ", "bold"), Run(", ".join(content.words(1, 2) for _ in range(4)))],
            abstract,
        )
