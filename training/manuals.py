"""Real text and real markup, from the manuals in Debian's documentation packages.

- Python's manual (python3.11-doc), by the Python Software Foundation, under the PSF License.
- PostgreSQL's manual (postgresql-doc-15), by the PostgreSQL Global Development Group, under the PostgreSQL License.
- Django's manual (python-django-doc), by the Django Software Foundation, under a BSD licence.
- The Apache HTTP Server's manual (apache2-doc), by the Apache Software Foundation, under the Apache License 2.0.
- flex's manual (flex-doc), by the Flex Project, under a BSD licence.
- The sample papers of journals' LaTeX classes (texlive-publishers-doc), by the classes' authors, under the LaTeX
  Project Public License.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lxml import html

from training.document import Run

_DOCS = Path("/usr/share/doc")
_PAPERS = (
    *("acmart/samples/sample-sigconf", "acmart/samples/sample-acmsmall", "acmart/samples/sample-sigplan"),
    *("aastex/sample631", "mnras/mnras_guide", "jmlr/pmlr-sample"),
    *("quantumarticle/quantum-template", "ejpecp/sample"),
    "oup-authoring-template/oup-authoring-template",
)
BOOKMARKED = (
    _DOCS / "flex-doc/flex.pdf.gz",
    *(_DOCS / f"texlive-doc/latex/{name}.pdf" for name in _PAPERS),
)
_PAGES = {
    "python3.11/html/howto": 1,
    "python3.11/html/tutorial": 1,
    "python3.11/html/faq": 1,
    "python3.11/html/library": 6,
    "postgresql-doc-15/html": 5,
    "python-django-doc/html/howto": 1,
    "python-django-doc/html/topics": 1,
    "apache2-doc/manual/en/howto": 1,
    "apache2-doc/manual/en/misc": 1,
}  # every nth
_FACES = {"code": "code", "em": "italic", "strong": "bold", "b": "bold", "i": "italic"}


class Element(NamedTuple):
    """A block of a manual. `level` is a heading's rank or an item's depth. A table has `rows` in place of `runs`."""

    kind: str
    runs: list[Run]
    level: int = 0
    rows: tuple[list[str], ...] = ()

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


@dataclass
class Manuals:
    chapters: list[list[Element]]
    sentences: list[str]
    titles: list[str]
    listings: list[str]


def read_manuals() -> Manuals:
    paths = [path for folder, step in _PAGES.items() for path in sorted((_DOCS / folder).glob("*.html"))[::step]]
    if not paths:
        raise SystemExit("the manuals are missing; install the packages that training/packages.txt lists")
    roots = (html.parse(path).getroot() for path in paths)
    chapters = [
        list(_elements((root.xpath('//*[@role="main" or @id="yui-main" or @id="page-content"]') or [root.body])[0], 0))
        for root in roots
    ]
    texts = {
        kind: [each.text for own in chapters for each in own if each.kind == kind]
        for kind in ("paragraph", "heading", "code")
    }
    sentences = [each for text in texts["paragraph"] for each in re.split(r"(?<=[a-z]\.) (?=[A-Z])", text)]
    return Manuals(
        [chapter for chapter in chapters if len(chapter) > 15],
        [each for each in sentences if re.fullmatch(r"[A-Z][A-Za-z0-9 ,;'’()-]{25,220}\.", each)],
        sorted(
            {title for each in texts["heading"] if (title := re.sub(r"^[A-Z]?[\d.]+\s+", "", each)).isascii() and title}
        ),
        [each for each in texts["code"] if each.isascii()],
    )


def _elements(node: html.HtmlElement, depth: int) -> Iterator[Element]:
    for child in node.iterchildren("*"):
        if child.tag in ("h1", "h2", "h3", "h4"):
            yield Element("heading", [Run(_plain(child))], int(child.tag[1]))
        elif child.tag == "pre":
            yield Element(
                "code", [Run("\n".join(line[:78] for line in child.text_content().strip("\n").split("\n")[:25]))]
            )
        elif child.tag == "p" and _plain(child):
            is_an_item = node.tag == "li" and child.getprevious() is None
            is_a_caption = child.get("class") == "title" and _plain(child).startswith(("Table", "Example"))
            yield Element("item" if is_an_item else "caption" if is_a_caption else "paragraph", _runs(child), depth)
        elif child.tag == "table":
            rows = [[_plain(cell)[:260] for cell in row.xpath("td|th")] for row in child.iter("tr")][:22]
            if len(rows) > 2 and 1 < len(rows[0]) < 7 and len(set(map(len, rows))) == 1 and child.xpath("thead"):
                yield Element("table", [], rows=tuple(rows))
        elif child.tag not in ("dt", "script", "nav"):
            yield from _elements(child, depth + (child.tag in ("ul", "ol")))


def _plain(node: html.HtmlElement) -> str:
    return " ".join(node.text_content().replace("¶", "").split())


def _runs(node: html.HtmlElement) -> list[Run]:
    runs = [Run(node.text or "")]
    for child in node.iterchildren("*"):
        runs += Run(child.text_content(), _FACES.get(child.tag, "")), Run(child.tail or "")
    return [run._replace(text=re.sub(r"\s+", " ", run.text)) for run in runs if run.text]
