"""Text to fill documents with. The model sees only the shape of text, so it need make no sense."""

from collections.abc import Callable
from datetime import date
from functools import cache
from string import ascii_lowercase

from faker import Faker

from training.document import Dice, Run
from training.manuals import Manuals

LOCALES = {"en_US": 72, "zh_CN": 13, "de_DE": 3, "fr_FR": 3, "es_ES": 1, "ru_RU": 3, "ja_JP": 2, "ar_AA": 2, "el_GR": 1}
_SECTIONS = """Introduction|Background|Summary|Methods|Results|Discussion|Conclusion
|References|Overview|Scope|Purpose|Definitions|Installation|Usage
|License|Requirements|Attendance|New business|Next steps|Notes|Safety
|Warranty|Contact|Related work|Acknowledgments|Experience|Education|Financial review
|Public comment|Payment|Features|Appendix|FAQ"""
_FIELDS = """Name|Date|Address|Phone|E-mail|Subject|To|From|Present|Absent
|Location|Time|Reference|Account no.|Title|Department|Approved by|Due date|Order number|Status
|City|Date of birth|Prepared for|Total|Model|Weight|Contact person"""
_UNITS = "(%)", "(kg)", "(ms)", "(n)", "($)", "(USD m)", "[mm]", "↑", "↓", "(years)", "(in thousands)", "(95% CI)"
_SHELL = "git clone https://{2}/{0}.git", "cd {0}", "pip install {0}", "npm run {1}", "make {1}", "./{0} --{1} {0}.txt"
_SYMBOLS = *"xyzntkpqfgABLNT", r"\alpha", r"\beta", r"\lambda", r"\theta", r"\sigma", r"\mu", r"\Phi", r"\mathcal{L}"
_YEARS = date(1990, 1, 1), date(2025, 1, 1)
_HAN_DIGITS = "一二三四五六七八九十"
_ROMAN = "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"


@cache
def _faker(locale: str) -> Faker:
    return Faker(locale, use_weighting=False)


def numeral(form: str, number: int) -> str:
    """A number from 1 in a form such as "(a)", "I.", "1)", "一、" or "第一节". A bullet stays as it is."""
    at = number - 1
    digits = {"1": str(number), "a": ascii_lowercase[at % 26], "i": _ROMAN[at % 12], "一": _HAN_DIGITS[at % 10]}
    digits |= {"A": digits["a"].upper(), "I": digits["i"].upper(), "①": chr(ord("①") + at % 20)}
    word, blank, rest = form.rpartition(" ")
    return (
        form
        if (len(form) > 5 and not blank) or form == "disc"
        else word + blank + "".join(digits.get(each, each) for each in rest)
    )


class Content:
    def __init__(self, dice: Dice, locale: str, manuals: Manuals) -> None:
        self.dice, self.manuals, self.fake = dice, manuals, _faker(locale)
        self.fake.seed_instance(dice.random())
        self.is_english, self.is_unspaced = locale == "en_US", locale in ("zh_CN", "ja_JP")
        self.colon = "：" if self.is_unspaced else ": "
        self._title_case, self._is_filler = dice.chance(0.6), dice.chance(0.15)
        self._odd_titles = dice.pick(0.08, 0.08, 0.2, 0.2, 0.8)

    def words(self, least: int, most: int) -> str:
        count = self.dice.randint(least, most)
        if self.is_english and self.dice.chance(0.5):
            source = self.dice.choice(self.manuals.sentences).rstrip(".").lower().split()
            return " ".join(source[-count:]).strip("(),;")
        return ("" if self.is_unspaced else " ").join(self.fake.words(count))

    def label(self, least: int = 1, most: int = 3) -> str:
        text = self.words(least, most)
        return text.title() if self.is_english and self._title_case and len(text) < 40 else text[:1].upper() + text[1:]

    def title(self) -> str:
        """Real headings take nearly any form, so that their type and their place must decide."""
        dice, text = self.dice, self._plain_title()
        if not dice.chance(self._odd_titles):
            return text
        return dice.pick(
            f"{text}{self.colon}{self._plain_title()}",
            f"{text} – {dice.pick(self.date(), self.fake.name(), self.label())}",
            f"{text} ({self.label()}, {dice.pick('#', 'No. ', '')}{dice.randint(1, 30)}){dice.pick('', ' ...')}",
            f"{self.label(1, 1)} {dice.randint(1, 12)}{dice.pick(self.colon, ' - ', '. ')}{text}",
            f"{text}{dice.pick(', ', ' & ', ' / ')}{self.label()}",
            f"{dice.randint(1995, 2025)} {text}",
            f"{text} {dice.pick(self.code(), self.date())}",
            f"{self.label(4, 9)}{dice.pick('?', '?', '!', ' ...', '…', '.')}",
            self.sentence()[: 30 if self.is_unspaced else 110].rstrip(".。"),
            f"“{text}”",
        )

    def _plain_title(self) -> str:
        dice = self.dice
        if not self.is_english or dice.chance(0.25):
            return self.label(*dice.weighted({(1, 3): 6, (3, 6): 4, (7, 12): 1}))
        text = dice.pick(
            dice.choice(_SECTIONS.split("|")).strip(), dice.choice(self.manuals.titles), self.fake.catch_phrase()
        )
        return text.title() if self._title_case and dice.chance(0.7) else text

    def sentence(self) -> str:
        dice = self.dice
        if self.is_unspaced:
            clauses = (
                self.words(2, 8) + (self.number("money") + "元") * dice.chance(0.15) for _ in range(dice.randint(1, 4))
            )
            return dice.pick("，", "，", "、").join(clauses) + "。"
        if self.is_english and not self._is_filler and dice.chance(0.8):
            return dice.choice(self.manuals.sentences)
        fact = dice.pick(self.fake.name(), self.date(), self.number(dice.pick("money", "percent", "count")), "")
        return " ".join(f"{self.words(2, 7).capitalize()} {fact} {self.words(2, 9)}.".split())

    def sentences(self, least: int, most: int) -> str:
        return ("" if self.is_unspaced else " ").join(self.sentence() for _ in range(self.dice.randint(least, most)))

    def prose(self, least: int, most: int, faces: tuple[str, ...] = ("italic", "bold")) -> list[Run]:
        """Sentences, some with a few words in one of the faces."""
        runs = []
        for _ in range(self.dice.randint(least, most)):
            text, face = self.sentence() + " " * (not self.is_unspaced), self.dice.choice(faces)
            if self.dice.chance(0.6 if face == "maths" else 0.12) and (at := text.find(" ", len(text) // 2)) > 0:
                inner = self.formula(1) if face == "maths" else self.words(1, 3)
                runs += Run(text[: at + 1]), Run(inner, face), Run(text[at:])
            else:
                runs.append(Run(text))
        return runs

    def field(self) -> str:
        return (
            self.dice.choice(_FIELDS.split("|")).strip() if self.is_english and self.dice.chance(0.6) else self.label()
        )

    def value(self) -> str:
        fake = self.fake
        makers = fake.name, fake.company, fake.city, fake.phone_number, fake.email, self.date, self.code, self.label
        return self.dice.pick(*makers, lambda: self.number("money"), lambda: self.words(3, 9))()

    def date(self) -> str:
        day = self.fake.date_between_dates(*_YEARS)
        forms = (
            ("%Y年%m月%d日", "%Y-%m-%d")
            if self.is_unspaced
            else ("%B %d, %Y", "%d %b %Y", "%d/%m/%Y", "%Y-%m-%d", "%A, %B %d, %Y")
        )
        return day.strftime(self.dice.choice(forms))

    def code(self) -> str:
        return self.fake.bothify(self.dice.pick("??-####", "######", "?##", "##-###-?", "???")).upper()

    def method(self) -> str:
        """A name in a table of results."""
        dice = self.dice
        name = dice.pick(
            self.fake.lexify("?" * dice.randint(2, 5)).upper(),
            self.label(1, 1) + dice.pick("", "Net", "-B", "-7B", "++"),
        )
        return (
            dice.pick("", "", "", "", "", "+ ", "w/o ")
            + name
            + dice.pick("", "", "", f" [{dice.randint(1, 60)}]", f" ({self.words(1, 2)})", " et al. (2019)")
        )

    def column_head(self) -> str:
        return self.label(1, self.dice.pick(1, 1, 2, 2, 4)) + f" {self.dice.choice(_UNITS)}" * self.dice.chance(0.2)

    def number(self, kind: str) -> str:
        return self.numbers(kind)()

    def numbers(self, kind: str) -> Callable[[], str]:
        """A maker of the values of one column."""
        dice = self.dice
        places, digits, comma = (
            dice.pick(1, 1, 2, 2, 3, 4),
            dice.randint(1, 9 if self.is_unspaced else 6),
            dice.pick(",", ",", ",", "", " "),
        )
        cents, minus, sign = dice.pick(0, 2, 2), dice.pick("({})", "-{}", "{}"), dice.pick("", "", "$", "$ ", "€")
        scale, between, has_comma = dice.pick(1, 10, 100, 100), dice.pick(" ± ", "±", " ±", " / "), dice.chance(0.06)

        def amount(cents: int) -> str:
            return f"{10 ** dice.uniform(max(0, digits - 2.5), digits):,.{cents}f}".replace(",", comma)

        def decimal() -> str:
            return f"{dice.uniform(0, scale):.{places}f}".replace(".", "," if has_comma else ".")

        return {
            "count": lambda: amount(0),
            "small": lambda: str(dice.randint(0, 10 ** min(digits, 2))),
            "money": lambda: sign + (minus if dice.chance(0.15) else "{}").format(amount(cents)),
            "decimal": decimal,
            "signed": lambda: dice.pick("", "-", "+") + decimal() + dice.pick("", "", "", "*", "**"),
            "percent": lambda: f"{dice.uniform(0, 100):.{min(places, 2) * bool(cents)}f}%",
            "spread": lambda: f"{decimal()}{between}{dice.random():.{places}f}",
            "share": lambda: f"{amount(0) if cents else decimal()} ({dice.pick('', '+')}{decimal()})",
            "range": lambda: f"{dice.randint(1, 40)}{' - ' if cents else '–'}{dice.randint(41, 99)}",
            "measure": lambda: decimal() + ("M", " ms", "K", " kg", "×", " GB", " × 10-3", "e-4", " mm")[digits - 1],
            "tick": lambda: dice.pick("✓", "✓", "×", "") if cents else dice.pick("Yes", "No", "X", "N/A"),
        }[kind]

    def listing(self) -> str:
        dice = self.dice
        if dice.chance(0.55):
            return dice.choice(self.manuals.listings)
        words, prompt = _faker("en_US"), dice.pick("", "", "$ ")
        words.seed_instance(dice.random())
        lines = (
            dice.choice(_SHELL).format(*words.words(2), words.domain_name()) for _ in range(dice.pick(1, 1, 1, 2, 4))
        )
        return "\n".join(prompt + line for line in lines)

    def formula(self, terms: int) -> str:
        """In LaTeX."""
        dice = self.dice

        def symbol() -> str:
            return dice.choice(_SYMBOLS) + dice.pick(" ", " ", "_i ", "^2 ", "_{t+1} ", "(x) ", "_{ij}^{(k)} ")

        forms = (
            r"\frac{{{}}}{{{}+1}}",
            r"\sum_{{i=1}}^n {}{}",
            r"\int_0^\infty {}\,d{}",
            r"\sqrt{{{}{}}}",
            "{}{}",
            r"\log({}-{})",
            r"\left\|{}-{}\right\|",
            r"\max_{{{}}}{}",
        )
        parts = (dice.choice(forms).format(symbol(), symbol()) if terms > 1 else symbol() for _ in range(terms))
        return symbol() + dice.pick("=", "=", r"\le ", r"\in ") + dice.pick("+", "-").join(parts)

    def reference(self) -> list[Run]:
        names = ", ".join(
            f"{self.fake.first_name()[0]}. {self.fake.last_name()}" for _ in range(self.dice.randint(1, 4))
        )
        where = f", {self.dice.randint(1, 90)}:{self.number('range')}, {self.dice.randint(1970, 2024)}."
        return [Run(f"{names}. {self.label(4, 10)}. "), Run(self.label(2, 5), "italic"), Run(where)]
