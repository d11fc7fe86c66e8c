"""A house style, drawn at random: the look of each kind of paragraph in one document."""

from dataclasses import dataclass, replace

from training.document import BLACK, Colour, Dice, Look

SERIFS = (
    "Liberation Serif",
    "Nimbus Roman",
    "Caladea",
    "P052",
    "C059",
    "EB Garamond",
    "Latin Modern Roman",
    "DejaVu Serif",
)
SANS = "Liberation Sans", "Carlito", "Carlito", "Open Sans", "Lato", "DejaVu Sans", "Nimbus Sans Narrow", "URW Gothic"
FIXED = "Liberation Mono", "DejaVu Sans Mono", "Nimbus Mono PS", "Latin Modern Mono"
_COLOURS: tuple[Colour, ...] = (
    (31, 73, 125),
    (46, 116, 181),
    (192, 0, 0),
    (0, 110, 60),
    (230, 120, 20),
    (90, 90, 90),
    (112, 48, 160),
)
_NUMBERINGS = {
    ("", "", ""): 10,
    ("1", "1.1", "1.1.1"): 4,
    ("1.", "1.1.", "1.1.1."): 2,
    ("1.", "1.1", ""): 2,
    ("1.", "", ""): 1,
    ("I.", "A.", "1)"): 2,
    ("A.", "1.", "a."): 0.6,
    ("Article 1", "1.1", ""): 0.4,
    ("Section 1:", "", ""): 0.4,
}
_CHINESE_NUMBERINGS = {
    ("一、", "（一）", "1、"): 3,
    ("一、", "1、", "（1）"): 4,
    ("1、", "（1）", "①"): 2,
    ("1、", "(1).", "1)"): 1,
    ("第一节", "一、", "(一)"): 1,
    ("1", "1.1", "1.1.1"): 1,
    ("", "", ""): 4,
}


@dataclass
class House:
    """`headings` and `numberings` are by rank. `markers` are those of list items, by depth."""

    body: Look
    title: Look
    headings: list[Look]
    numberings: tuple[str, ...]
    heading_end: str
    item: Look
    markers: list[str]
    code: Look
    numbers_code: int  # the blanks after each line's number; 0 for no numbers
    caption: Look
    small: Look
    running: Look
    is_typed: bool


def house_style(dice: Dice, genre: str, *, is_chinese: bool) -> House:
    is_typed = genre in ("minutes", "letter", "form", "contract")  # by hand in a word processor, with few styles
    is_bookish = genre in ("paper", "book", "magazine", "news")
    font = dice.choice(
        FIXED
        if dice.chance({"receipt": 0.5, "typescript": 1}.get(genre, 0.04 * is_typed))
        else SERIFS
        if dice.chance(0.85 if is_bookish or is_chinese else 0.4)
        else SANS
    )
    size = dice.uniform(15, 24) if genre == "slides" else dice.pick(8, 9, 9.5, 10, 10, 10.5, 11, 11, 12, 12)
    size = dice.uniform(7, 9) if genre == "news" else size
    is_indented = dice.chance(0.75 if is_bookish else 0.6 if is_chinese else 0.1)
    leading = dice.uniform(1.3, 2.4) if is_chinese else dice.weighted({1.12: 3, 1.2: 6, 1.32: 3, 1.5: 2, 2.0: 0.5})
    gap = 0 if is_indented and dice.chance(0.7) else dice.pick(0.35, 0.5, 0.7, 0.9, leading, leading)
    align = "justify" if dice.chance(0.85 if is_bookish else 0.3) else "left"
    body = Look(
        size, font, leading, align=align, after=gap, indent=(2 if is_chinese else dice.pick(1, 1.5, 3)) * is_indented
    )
    plain = replace(body, align="left", indent=0)
    colour = (
        dice.choice(_COLOURS)
        if dice.chance(0.1 if is_typed or genre == "paper" else 0.7 if genre in ("exercises", "flyer") else 0.4)
        else BLACK
    )
    display = replace(
        plain,
        font=dice.choice(SANS + SERIFS[:2]) if dice.chance(0.6 if is_chinese else 0.15 if is_typed else 0.4) else font,
        colour=colour,
    )
    numberings = dice.weighted(_CHINESE_NUMBERINGS if is_chinese else _NUMBERINGS)
    numberings = (
        ("", "", "") if genre in ("slides", "magazine", "flyer", "invoice", "receipt", "letter") else numberings
    )
    top = (
        dice.pick(1, 1, 1, 1.1, 1.2) if is_typed or is_chinese else dice.pick(1, 1.1, 1.2, 1.2, 1.3, 1.44, 1.44, 1.7, 2)
    )
    headings = [
        _heading(dice, display, body, 1 + (top - 1) * share, rank, bool(numberings[rank]), is_chinese=is_chinese)
        for rank, share in enumerate((1, 0.45, 0))
    ]
    if is_chinese and numberings[0]:  # their lower headings are often in the body's type
        first = dice.pick(1, 2, 2, 3)
        headings[first:] = [replace(body, align="left", before=dice.pick(0, 0.5, 1))] * (3 - first)
    title = replace(
        display,
        size=size * dice.pick(1.2, 1.4, 1.6, 1.8, 2.2, 2.8, *[1, 1.15] * 2 * is_typed),
        leading=dice.uniform(1.1, 1.4),
        align=dice.pick("center", "center", "left"),
        case=dice.pick("", "", "upper"),
        after=dice.uniform(0.3, 1.2),
    )
    bullets = dice.pick(
        ("•", "◦", "▪"),
        ("•", "–", "*"),
        ("disc", "circle", "square"),
        ("•", "o", "▪"),
        ("-", "-", "-"),
        ("➢", "•", "-"),
        ("■", "●", "–"),
        ("·", "·", "·"),
    )
    counted = dice.pick(
        ("1.", "a.", "i."),
        ("1)", "a)", "i)"),
        ("(a)", "(i)", "(1)"),
        ("(1)", "(a)", "(i)"),
        ("1.", "•", "–"),
        ("A.", "1.", "a)"),
    )
    small = replace(plain, size=size * dice.uniform(0.72, 0.92), leading=min(leading, 1.25), after=dice.pick(0, 0.2))
    return House(
        body=body,
        title=replace(title, is_bold=title.size < 1.4 * size or dice.chance(0.65)),
        headings=headings,
        numberings=numberings,
        heading_end=":" if dice.chance(0.3 if is_typed else 0.05) and not is_chinese else "",
        item=replace(
            body,
            indent=0,
            after=dice.pick(0, 0, 0.25, 0.5, gap),
            margin=dice.pick(0, 0.5, 1.5, 2.5),
            hang=dice.pick(0, 1.2, 1.5, 1.8, 1.8, 3),
        ),
        markers=[*bullets, *(("1、", "（1）", "①") if is_chinese and dice.chance(0.6) else counted)],
        code=replace(
            plain,
            font=dice.choice(FIXED),
            size=size * dice.uniform(0.8, 1),
            leading=dice.uniform(1.15, 1.45),
            margin=dice.pick(0, 0, 1, 3),
            before=0.6,
            after=max(gap, 0.6),
            border=dice.pick("", "", "fill", "all"),
        ),
        numbers_code=dice.pick(0, 0, 0, 0, 1, 2),
        caption=replace(
            plain,
            size=size * dice.pick(0.8, 0.9, 1, 1),
            leading=min(leading, 1.3),
            is_bold=dice.chance(0.3),
            is_italic=dice.chance(0.15),
            align=dice.pick("left", "center", "justify"),
            before=0.5,
            after=dice.uniform(0.1, 0.8),
            colour=dice.pick(BLACK, colour),
        ),
        small=small,
        running=replace(
            small,
            size=size * dice.uniform(0.7, dice.pick(1, 1, 1, 1.35)),
            font=display.font,
            is_bold=dice.chance(0.25),
            is_italic=dice.chance(0.2),
            case=dice.pick("", "", "", "upper"),
            colour=dice.pick(BLACK, colour),
        ),
        is_typed=is_typed,
    )


def _heading(
    dice: Dice, display: Look, body: Look, scale: float, rank: int, is_numbered: bool, *, is_chinese: bool
) -> Look:
    """A heading differs from the body in at least one way."""
    marks = dice.weighted(
        {
            "bold": 12,
            "bold upper": 4 - rank * 1.5,
            "bold underlined": 1.2,
            "bold upper underlined": 0.6,
            "bold italic": 0.5 + rank,
            "italic": 0.3 + rank * (1 + is_numbered),
            "upper": 1.2 - rank * 0.5,
            "small": 0.2 + is_numbered * (rank == 0),
            "underlined": 0.7,
            "": 4 * (scale > 1.15 or display.colour not in (BLACK, (90, 90, 90))),
            "sans": (8 if is_chinese else 0.5) * (body.font in SERIFS and display.font in SANS),
        }
    ).split()
    is_spaced_by_hand = dice.chance(0.3)
    return replace(
        display,
        size=body.size * scale,
        leading=min(body.leading, dice.uniform(1.15, 1.6)),
        is_bold="bold" in marks,
        is_italic="italic" in marks,
        is_underlined="underlined" in marks,
        case="upper" if "upper" in marks else "small" if "small" in marks else "",
        align="center" if dice.chance(0.7 if "small" in marks else 0.17 if rank == 0 else 0.03) else "left",
        before=body.leading * (body.after < 0.6) if is_spaced_by_hand else dice.uniform(0.3, 1.5),
        after=dice.pick(0, body.after) if is_spaced_by_hand else dice.uniform(0.05, 0.9),
        hang=dice.pick(0, 0, 2, 3) * is_numbered,
        border=dice.weighted({"": 12 + 20 * rank, "bottom": 1.5, "fill": 1, "top": 0.3, "all": 0.3}),
    )
