"""The blocks of running text: headings, which stand out from the body, and list items, which start with a marker."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations, pairwise
from string import ascii_lowercase

import numpy as np

from ce_core.engines.structure.page import BOLDER, Phrase, PrintedPage, Style
from ce_core.model.text import UNSPACED

_LARGER = 1.25  # the ratio of sizes at which a line stands out from the body
_LONGEST_HEADING = 40  # in line heights, over all of its lines
_DEEPEST_INDENT = 3  # of a heading's first line, in line heights

_SENTENCE_END = re.compile(r"[.,;。，；、]\W?$")
_SECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})+\.? +\w|[IVX]{1,4}\. |[一二三四五六七八九十]{1,3} ?[、，]")
# Chinese reports number their lower headings as they do list items, and set them in the body's type.
_MINOR_NUMBER = re.compile(r"(?:[(（] ?(?:\d{1,2}|[一二三四五六七八九十 ]{1,5}) ?[)）]|\d{1,2} ?、|[①-⑳]) ?(?=\w)")
CAPTION = re.compile(r"(?:Tab|Fig|Abb|Exhibit|Chart|Табл|Рис|[图圖図表])\S* ?[A-Z]{0,2}-?\d", re.I)
_BULLET = re.compile(r"[•·●○◦▪■◆►➢*]|[-–—](?= +[^\W\d])")
_ITEM_NUMBER = re.compile(r"(?:\d{1,3}[.)]|\(\d{1,3}\)|\(?[a-z]\))(?= +\S|[^\W\d]{2})")
_LETTER = re.compile(r"([a-z]|[ivx]{2,4})[.)](?= +\S)")
_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"]
_SUCCESSIVE = {*pairwise(ascii_lowercase), *pairwise(_ROMAN)}


def find_headings(lines: Sequence[Phrase], page: PrintedPage) -> list[tuple[int, list[Phrase]]]:
    """The rank and the lines of each heading among `lines`. The largest type has rank 1, and the lowest rank is 4."""
    if not lines:
        return []
    body, groups = _body_style(lines, page), list[list[Phrase]]()
    for line in lines:
        if not (groups and _may_be_one_heading(groups[-1][-1], line, page)):
            groups.append([])
        groups[-1].append(line)
    found = []
    for at, group in enumerate(groups):
        above, below = groups[at - 1][-1] if at else None, groups[at + 1][0] if at + 1 < len(groups) else None
        stands_out = _stands_out(group, body, group[0] in page.paragraph_starts)
        is_set_off = stands_out and _has_the_form(group, page.height) and not (below and _leads_into(group[-1], below))
        if is_set_off or bookmark_depth(group, page):
            found.append(group)
        elif _is_a_minor_heading(group[0], above, [*group[1:], below][0], page):
            found.append(group[:1])
    sizes: list[float] = []
    for size in sorted((group[0].style.size for group in found), reverse=True):
        sizes += [size] if not sizes or size < sizes[-1] / 1.15 else []
    return [(min(4, sum(size >= group[0].style.size for size in sizes)), group) for group in found]


def _body_style(lines: Sequence[Phrase], page: PrintedPage) -> Style:
    """The median style of the page's text; of its prose where weights are exact, since tables may outweigh it."""
    is_exact = all(line.style.weight for line in lines)
    prose = [line for line in lines if line.width > _LONGEST_HEADING / 3 * line.size and line.style.weight == 400]
    sample = prose if is_exact and prose else page.lines
    lengths = [1 + round(sum(word.right - word.left for word in line.words) / line.size) for line in sample]
    size, stroke, red, blue = np.median(np.repeat([line.style[:4] for line in sample], lengths, axis=0), axis=0)
    return Style(size, size if is_exact else stroke, red, blue)


def _may_be_one_heading(above: Phrase, line: Phrase, page: PrintedPage) -> bool:
    is_numbered = _SECTION_NUMBER.match(line.text) or _MINOR_NUMBER.match(line.text)
    is_close = 0 < line.y - above.y < 1.5 * line.size and line.style.is_like(above.style)
    # The lines of one heading share an edge or a middle. One that lies wholly further left follows a centred title.
    is_shifted = min(above.left - line.left, above.right - line.right) > _DEEPEST_INDENT * line.size
    return is_close and not (is_numbered or is_shifted or bookmark_depth([above], page))


def bookmark_depth(lines: Sequence[Phrase], page: PrintedPage) -> int:
    """The depth of the bookmark whose title these lines are, with or without their number; 0 if there is none."""
    if not page.bookmarks or len(lines) > 3:
        return 0
    text = " ".join(line.text for line in lines)
    return page.bookmarks.get(title_key(text)) or page.bookmarks.get(title_key(text.lstrip("0123456789. ")), 0)


def title_key(title: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", title))).casefold()


def _is_a_minor_heading(line: Phrase, above: Phrase | None, below: Phrase | None, page: PrintedPage) -> bool:
    """Whether a numbered line in the body's type is a Chinese heading. An item of a list stands next to its like."""
    # In scans, which are often textbooks or forms, such lines proved to be exercises more often than headings.
    if not ((number := _MINOR_NUMBER.match(line.text)) and UNSPACED.search(line.text) and line.style.weight):
        return False
    at = page.lines.index(line)
    neighbours = [each for each in (above, below) if each in page.lines[max(0, at - 1) : at + 2]]
    form = _form_of(number[0])
    is_listed = any((other := _MINOR_NUMBER.match(each.text)) and _form_of(other[0]) == form for each in neighbours)
    is_full = line.right > max(each.right for each in page.lines) - 3 * line.size
    return not (is_listed or is_full or re.search("[。；：:;]", line.text)) and _has_the_form([line], page.height)


def _form_of(number: str) -> str:
    return re.sub("[①-⑳]", "①", re.sub(r"\d+", "1", re.sub("[一二三四五六七八九十]+", "一", number.replace(" ", ""))))


def _has_the_form(group: Sequence[Phrase], page_height: float) -> bool:
    """A heading is short, has no wide gaps, is made of words, stands above the footer, and is no sentence."""
    text = " ".join(line.text for line in group)
    letters, is_numbered = sum(map(str.isalpha, text)), _SECTION_NUMBER.match(text) or _MINOR_NUMBER.match(text)
    return (
        len(group) <= 3
        and sum(line.width / line.size for line in group) <= _LONGEST_HEADING * (2 if is_numbered else 1)
        and all(b.left - a.right < 2 * a.size for line in group for a, b in pairwise(line.words[1:]))
        and letters >= max(2, len(text.replace(" ", "")) / 4)
        and group[0].y < 0.92 * page_height
        and not (text[0].islower() or _SENTENCE_END.search(text) or CAPTION.match(text) or "=" in text)
        and not (group[0].style.weight and (text.endswith("：") or _BULLET.match(text)))
        and not ("，" in text and not is_numbered and group[0].width > _LONGEST_HEADING / 2 * group[0].size)
    )


def _leads_into(line: Phrase, below: Phrase) -> bool:
    """Whether a full line's sentence goes on below, as in a paragraph whose first words are bold."""
    is_full = line.width > max(below.width - 3 * line.size, _LONGEST_HEADING / 2 * line.size)
    return is_full and below.text[:1].islower()


def _stands_out(group: Sequence[Phrase], body: Style, starts_paragraph: bool) -> bool:
    line = group[0]
    style = line.style
    if style.weight:  # where weights are exact, a line that is only partly bold is known for what it is
        words = [word for each in group for word in each.words if any(map(str.isalpha, word.text))]
        style = min((word.style for word in words), key=lambda each: each.stroke, default=style)
    size, stroke = style.size / body.size, style.stroke / body.stroke
    is_marked = _SECTION_NUMBER.match(line.text) or (starts_paragraph and line.text.isupper() and size > 1.1)
    return size > 0.85 and bool(size > _LARGER or stroke > BOLDER or style.differs_in_colour(body) or is_marked)


def is_marker(word: str) -> bool:
    """Whether a word is a list item's bullet or number."""
    found = (pattern.match(f"{word} a") for pattern in (_BULLET, _ITEM_NUMBER, _LETTER))
    return any(each and each.end() == len(word) for each in found)


def find_items(lines: Sequence[Phrase], page: PrintedPage) -> list[tuple[int, list[Phrase]]]:
    """The depth and the lines of each list item among `lines`."""
    items: list[tuple[int, list[Phrase]]] = []
    margins: list[float] = []  # the x of the markers of the open lists, outermost first
    lettered = _lettered(lines)
    for above, line in zip([None, *lines], lines, strict=False):
        is_marked = _BULLET.match(line.text) or _ITEM_NUMBER.match(line.text) or line in lettered
        marker = line.left if is_marked else page.bullets.get(line)
        starts_paragraph = line in page.paragraph_starts
        if marker is not None and (margins or starts_paragraph or not (above and _wraps_into(above, line))):
            margins = [*(margin for margin in margins if _is_indented(marker, margin, line)), marker]
            items.append((len(margins), [line]))
        elif margins and above and _continues_item(line, above, margins[-1], starts_paragraph):
            items[-1][1].append(line)
        else:
            margins = []
    return items


def _lettered(lines: Sequence[Phrase]) -> set[Phrase]:
    """The lines that count "a.", "b." or "i.", "ii.". One such word alone may be an abbreviation, as in "p. 12"."""
    marked = [(line, found[1]) for line in lines if (found := _LETTER.match(line.text))]
    return {
        line
        for (above, first), (below, second) in combinations(marked, 2)
        if (first, second) in _SUCCESSIVE and abs(above.left - below.left) < above.size
        for line in (above, below)
    }


def _is_indented(x: float, margin: float, line: Phrase) -> bool:
    return line.size / 2 < x - margin < 4 * line.size


def _wraps_into(above: Phrase, line: Phrase) -> bool:
    """Whether a sentence wraps from the line above. The dash or number that starts `line` is then no marker."""
    return above.width > line.width - line.size and above.left > line.left - line.size / 4 and above.text[-1:].islower()


def _continues_item(line: Phrase, above: Phrase, margin: float, starts_paragraph: bool) -> bool:
    is_close = 0 < line.y - above.y < 1.6 * line.size
    if _is_indented(line.left, margin, line):
        return is_close or not starts_paragraph
    return is_close and line.text[:1].islower()
