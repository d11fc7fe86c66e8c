"""Whether one reading confirms a stretch of another."""

_GRAM = 6


def overlap(text: str, other: str) -> float:
    """The share of `text` that occurs in `other`, whatever its case and blanks."""
    text, other = ("".join(each.casefold().split()) for each in (text, other))
    grams = [text[at : at + _GRAM] for at in range(max(1, len(text) - _GRAM + 1))]
    return sum(gram in other for gram in grams) / len(grams)
