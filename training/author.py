"""Writing a document of a random genre: its paper, its running lines and its sections."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from training.content import LOCALES, Content
from training.document import Beside, Dice, Document, Float, Node, Paragraph, Run
from training.genres import COLUMNS, GENRES, PARTS
from training.looks import house_style
from training.manuals import Manuals
from training.openings import Openings
from training.ruling import dressed
from training.tables import table_of_rows

_CHINESE = dict.fromkeys(("filing", "exercises", "statements", "news", "schedules", "leaflet", "equity"), 0.55) | {
    "notes": 0.9,
    "audit": 0.6,
    "briefing": 0.4,
    "magazine": 0.25,
}


def make_document(seed: str, typesetter: str, manuals: Manuals) -> Document:
    dice = Dice(seed)
    genre = dice.weighted(GENRES[typesetter])
    locale = (
        "en_US"
        if typesetter == "latex" or genre == "chapter"
        else "zh_CN"
        if dice.chance(_CHINESE.get(genre, 0))
        else dice.weighted(LOCALES)
    )
    author = _Author(Content(dice, locale, manuals), genre, is_latex=typesetter == "latex")
    document = author.document
    document.is_right_to_left = locale == "ar_AA"
    document.starts_later = (
        typesetter == "chromium"
        and genre not in ("slides", "invoice", "receipt", "letter", "news")
        and dice.chance(0.4)
    )
    author.write(pages={"libreoffice": 2, "latex": 3}.get(typesetter, 1 + document.starts_later))
    return document


class _Author(Openings):
    def __init__(self, content: Content, genre: str, *, is_latex: bool) -> None:
        dice = content.dice
        house = house_style(
            dice, "paper" if genre in ("results", "bibliography") else genre, is_chinese=content.is_unspaced
        )
        paper = {
            "slides": (720, 450),
            "receipt": (dice.pick(210, 240, 280), 560),
            "book": (430, 660),
            "bill": (330, 460),
        }.get(genre) or dice.weighted(
            {(595, 842): 10, (612, 792): 10, (842, 595): (4 if genre == "statements" else 0.7) * (not is_latex)}
        )
        paper = dice.pick(paper, (420, 300), (340, 260), (560, 400)) if genre == "memo" else paper
        margins = (
            (12, 20)
            if genre in ("receipt", "bill") or paper[1] <= 300
            else (dice.uniform(18, 50), dice.uniform(10, 40))
            if genre == "poster"
            else (dice.uniform(36, 100 if paper[0] > 500 else 60), dice.uniform(50, 85))
        )
        columns = dice.choice(COLUMNS.get(genre, (1,)))
        margins = (min(margins[0], 58), margins[1]) if columns > 1 else margins
        super().__init__(
            content,
            genre,
            house,
            Document(house.body, paper, margins, columns, dice.uniform(10, 26)),
            is_latex=is_latex,
        )

    def write(self, pages: int) -> None:
        dice, document = self.dice, self.document
        if self.genre != "poster" and (self.genre != "memo" or dice.chance(0.3)):
            self._running_lines()
        if not document.starts_later and dice.chance(
            0.95 if self.genre in ("slides", "letter", "invoice", "receipt") else 0.75
        ):
            document.head += self._opening()
        if self.genre == "chapter":
            document.body += self._chapter()
            return
        has_headings = dice.chance(
            {
                "letter": 0.3,
                "receipt": 0.1,
                "invoice": 0.4,
                "book": 0.25,
                "slides": 0.25,
                "results": 0.3,
                "news": 0,
                "memo": 0.35,
                "flyer": 0.3,
                "brochure": 0,
                "poster": 0,
                "printout": 0.3,
            }.get(self.genre, 0.92)
        )
        at_the_side = (
            has_headings
            and document.columns == 1
            and self.genre in ("sheet", "report", "manual", "minutes")
            and dice.chance(0.08)
        )
        wanted = (
            1
            if self.genre in ("receipt", "bill")
            else dice.randint(1, 3)
            if self.genre in ("slides", "invoice", "news", "memo")
            else dice.pick(3, 8, 14, 14, 14)
            if pages == 1 and document.columns == 1
            else 9 * pages * document.columns
        )
        rank, most = -1, dice.pick(1, 2, 3, 5)
        while wanted > 0:
            names = [
                dice.weighted({"prose": 4, "items": 1, "short": 1} if at_the_side else PARTS[self.genre])
                for _ in range(1 if self.genre == "receipt" else dice.randint(1, most))
            ]
            parts = [
                node
                for name in names
                for node in (self._table(name[1:]) if name[0] == ":" else getattr(self, f"_{name}")())
            ]
            wanted, rank = wanted - len(names), dice.randint(0, min(2, rank + 1))
            rank = dice.pick(rank, 1, 2, 2) if self.genre == "notes" else rank
            headings = [self._heading(rank)] * has_headings
            if at_the_side:
                side = replace(headings[0], look=replace(headings[0].look, before=0, border="", align="left", hang=0))
                document.body.append(Beside([[side], parts], (0.25, 0.75)))
                continue
            while headings and rank < 2 and dice.chance(0.2):
                headings.append(self._heading(rank := rank + 1))
            document.body += [*headings, *parts]
        if dice.chance({"paper": 0.4, "report": 0.25, "book": 0.3, "contract": 0.15}.get(self.genre, 0.03)):
            first, is_raised = dice.randint(1, 30), dice.chance(0.75)
            for number in range(first, first + dice.randint(1, 4)):
                runs = [Run(str(number), "raised") if is_raised else Run(f"{number}."), Run(" ")]
                document.notes.append(
                    Paragraph(
                        "footnote",
                        runs + dice.pick(self.content.prose(1, 2), self.content.reference()),
                        self.house.small,
                    )
                )

    def _running_lines(self) -> None:
        dice, content = self.dice, self.content
        page = dice.pick("{}", "{}", "Page {}", "Page {} of 90", "- {} -", "{} / 120").format(dice.randint(1, 90))
        for lines, share in ((self.document.header, 0.5), (self.document.footer, 0.7)):
            if self.genre != "receipt" and dice.chance(share):
                texts = [
                    content.label(2, 7),
                    dice.pick(content.fake.company(), content.fake.name()),
                    content.date(),
                    content.code(),
                    f"{content.fake.company()} | {content.fake.phone_number()}",
                    content.fake.company() + "\n" + content.label(2, 4),
                ]
                texts = dice.sample(texts, dice.pick(0, 0, 1, 1, 2)) + [page] * bool(page and dice.chance(share + 0.1))
                dice.shuffle(texts)
                page, border = "" if page in texts else page, dice.pick("", "", "bottom" if share < 0.6 else "top")
                if len(texts) == 2 and dice.chance(0.3):  # as in a book, where the page's number stands by the title
                    texts = [("\xa0" * dice.randint(2, 9)).join(texts)]
                aligns = [
                    [],
                    [dice.pick("left", "center", "right")],
                    ["left", "right"],
                    ["left", "center", "right"],
                ][len(texts)]
                lines += (
                    self._line(text, self.house.running, "header", align=align, border=border)
                    for text, align in zip(texts, aligns, strict=True)
                )

    def _chapter(self) -> Iterator[Node]:
        """A stretch of a real manual, in this house style."""
        dice, house = self.dice, self.house
        chapter = dice.choice(self.content.manuals.chapters)
        start = dice.randrange(max(1, len(chapter) - 40))
        makers: dict[str, Callable[..., Node]] = {
            "heading": lambda each: self._heading(min(2, each.level - 1), each.text.lstrip("0123456789. ")),
            "item": lambda each: Paragraph(
                "item",
                each.runs,
                replace(house.item, margin=house.item.margin + 1.8 * (each.level - 1)),
                house.markers[min(2, each.level - 1)],
            ),
            "code": lambda each: Paragraph(
                "code", each.runs, replace(house.code, size=min(house.code.size, self.document.width / 52))
            ),
            "table": lambda each: Float(
                [dressed(table_of_rows(each.rows, self.plain, self.document.width), dice, "text")]
            ),
            "caption": lambda each: Paragraph("caption", each.runs, house.caption),
            "paragraph": lambda each: Paragraph("paragraph", each.runs, self.body),
        }
        yield from (makers[each.kind](each) for each in chapter[start : start + 45])
