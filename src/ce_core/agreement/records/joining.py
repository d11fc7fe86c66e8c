"""One record from the records of its pages. Lists run on across page breaks, and any other field has one value."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Self, TypeAlias

from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.values import is_blank, key_of
from ce_core.model.consensus import EVEN_CHANCE, Alternative, Word
from ce_core.model.json_text import Json, Path, pointer, written
from ce_core.model.numbers import has_digit

_GUESSED = 0.75  # the highest confidence of a text that was put together from two pages

_CARRIED = re.compile(
    r"\b(?:(?:carried|brought) (?:forward|over)|balance forward|[bc]/f|page (?:sub)?total"
    r"|übertrag|[aà] reporter|suma y sigue|suma anterior|riporto|a transportar)\b",
    re.IGNORECASE,
)
_COLUMN_LABELS = frozenset(
    [
        "amount",
        "article",
        "code",
        "date",
        "description",
        "details",
        "item",
        "items",
        "line",
        "name",
        "net",
        "no",
        "of",
        "particulars",
        "price",
        "product",
        "qty",
        "quantity",
        "rate",
        "ref",
        "service",
        "tax",
        "total",
        "unit",
        "vat",
    ]
)


@dataclass(frozen=True, eq=False)
class Value:
    """A scalar, and where it is from.

    Attributes:
        word: Its confidence, box and page. A reader's own reply has no words.
        origins: The page and JSON Pointer of each field that it stands for.
        rivals: The other values that other pages give for the same field.
    """

    value: Json
    word: Word | None = None
    origins: tuple[tuple[int, str], ...] = ()
    rivals: tuple["Value", ...] = ()

    @property
    def confidence(self) -> float:
        return (self.word and self.word.confidence) or 0


Node: TypeAlias = "Value | dict[str, Node] | list[Node]"


def as_node(value: Json, schema: Schema, page: int, words: Sequence[Word] = ()) -> Node:
    """A page's record, with each scalar's word. A null that means "use the default" goes, unless its vote is open."""
    remaining = iter(words)

    def is_unset(each: Node, path: Path) -> bool:
        is_null = isinstance(each, Value) and each.value is None and not 0 < each.confidence <= EVEN_CHANCE
        return is_null and schema.takes_default(path)

    def node(value: Json, path: Path) -> Node:
        if isinstance(value, dict):
            fields = {key: node(each, (*path, key)) for key, each in value.items()}
            return {key: each for key, each in fields.items() if not is_unset(each, (*path, key))}
        if isinstance(value, list):
            return [node(each, (*path, at)) for at, each in enumerate(value)]
        word = next(remaining, None)
        return Value(value, word and replace(word, page=page), ((page, pointer(path)),))

    return node(value, ())


def plain(node: Node) -> Json:
    if isinstance(node, dict):
        return {key: plain(each) for key, each in node.items()}
    return node.value if isinstance(node, Value) else list(map(plain, node))


def values_in(node: Node) -> Iterator[Value]:
    if isinstance(node, Value):
        yield node
    else:
        for child in node.values() if isinstance(node, dict) else node:
            yield from values_in(child)


@dataclass
class Joined:
    """A whole record.

    Attributes:
        dropped: The rows that only repeat a header or carry a subtotal over a page break.
        suspects: The rows at a page break that equal the sum of the rows before them, but don't say that they are one.
    """

    schema: Schema
    drops_suspects: bool
    root: Node = field(default_factory=dict)
    dropped: list[Node] = field(default_factory=list)
    suspects: list[Node] = field(default_factory=list)

    @classmethod
    def of(cls, pages: Sequence[Node], schema: Schema) -> Self:
        """The validators decide on suspected subtotals. `suspects` is left only if they pass the record either way."""
        kept = cls(schema, drops_suspects=False)
        kept.root = kept._join(pages, ())
        if not kept.suspects:
            return kept
        without = cls(schema, drops_suspects=True)
        without.root = without._join(pages, ())
        if without.errors:
            return replace(kept, suspects=[])
        return without if kept.errors else kept

    @property
    def errors(self) -> tuple[str, ...]:
        return self.schema.errors(plain(self.root))

    def _join(self, nodes: Sequence[Node], path: Path, *, is_cut: bool = False) -> Node:
        """`is_cut` if the nodes are the halves of a row, whose texts run on."""
        if lists := [node for node in nodes if isinstance(node, list)]:
            return self._run_on(lists, (*path, 0))
        if objects := [node for node in nodes if isinstance(node, dict)]:
            keys = dict.fromkeys(key for each in objects for key in each)
            return {key: self._join([o[key] for o in objects if key in o], (*path, key), is_cut=is_cut) for key in keys}
        values = [node for node in nodes if isinstance(node, Value)]
        return _text_run_on(values) if is_cut and len(_by_key(values)) > 1 else _agreed(values)

    def _run_on(self, pages: Sequence[list[Node]], path: Path) -> list[Node]:
        """The rows of all pages in order. Only the rows beside a page break are ever dropped or joined."""
        pages = _without_repeated_lists([list(rows) for rows in pages if rows])
        if len(pages) < 2:
            return pages[0] if pages else []
        inner = [_filled(row) for rows in pages for row in rows[1:-1]]
        expected = {*self.schema.never_null_at(path), *(set.intersection(*inner) if len(inner) > 1 else ())}
        joined, tops, sums = list[Node](), [plain(rows[0]) for rows in pages], Counter[str]()

        def append(row: Node) -> None:
            joined.append(row)
            sums.update(_amounts(row))

        def pop() -> Node:
            sums.subtract(_amounts(joined[-1]))
            return joined.pop()

        def is_carried(row: Node) -> bool:
            return self._is_carried(row, sums if len(joined) > 1 else {})  # one row may simply be there twice

        for number, rows in enumerate(pages):
            while rows and (self._is_header(rows[0], path, tops) or (number and is_carried(rows[0]))):
                self.dropped.append(rows.pop(0))
            if joined and rows and _are_halves(joined[-1], rows[0], expected):
                append(self._join([pop(), rows.pop(0)], path, is_cut=True))
            for row in rows[:-1]:
                append(row)
            for row in rows[-1:]:
                (self.dropped.append if number < len(pages) - 1 and is_carried(row) else append)(row)
        return joined

    def _is_header(self, row: Node, path: Path, tops: Sequence[Json]) -> bool:
        """A row without digits that names its own fields. Where amounts belong, common labels or a repeat suffice.

        Args:
            tops: The first row of each page.
        """
        if not isinstance(row, dict) or not (texts := {key: str(plain(row[key])) for key in _filled(row)}):
            return False
        if any(map(has_digit, texts.values())):
            return False
        labels = {word for key in row for word in _words_of(key)}
        if self.schema.has_numbers_at(path):
            return tops.count(plain(row)) > 1 or all(_words_of(t) <= labels | _COLUMN_LABELS for t in texts.values())
        return all(_words_of(text) <= labels for text in texts.values())

    def _is_carried(self, row: Node, sums: Mapping[str, int]) -> bool:
        """Whether a row beside a page break is a subtotal that is carried over. `sums` are those of the rows before."""
        if any(_CARRIED.search(each.value) for each in values_in(row) if isinstance(each.value, str)):
            return True
        if any(amount and amount == sums.get(key) for key, amount in _amounts(row).items()):
            if self.drops_suspects:
                return True
            self.suspects.append(row)
        return False


def _by_key(values: Sequence[Value]) -> list[list[Value]]:
    """The values that are not blank, grouped where they agree."""
    groups: dict[str, list[Value]] = defaultdict(list)
    for each in values:
        if not is_blank(each.value):
            groups[key_of(each.value)].append(each)
    return list(groups.values())


def _agreed(values: Sequence[Value]) -> Value:
    """The value that the pages give. If they differ: one that is not doubted, then the commonest, then the latest."""
    if len(values) == 1:
        return values[0]
    if not (groups := _by_key(values)):
        return min(values, key=lambda each: each.confidence)  # a page on which some reader saw a value says most
    surest = [(max(group, key=lambda each: each.confidence), len(group)) for group in groups]
    ranked = sorted(surest, key=lambda pair: (not (pair[0].word and pair[0].word.doubtful), pair[1]))
    best, *rivals = (each for each, _ in reversed(ranked))
    if best.word and rivals:
        others = (Alternative(written(each.value), (f"page {each.origins[0][0] + 1}",)) for each in rivals)
        best = replace(best, word=replace(best.word, alternatives=(*others, *best.word.alternatives)))
    return replace(best, rivals=tuple(rivals))


def _text_run_on(halves: Sequence[Value]) -> Value:
    first, confidence = halves[0], min(_GUESSED, *(each.confidence for each in halves))
    word = first.word and replace(first.word, confidence=first.word.confidence and confidence, alternatives=())
    return Value(" ".join(each.value for each in halves), word, tuple(at for each in halves for at in each.origins))


def _are_halves(last: Node, first: Node, expected: set[str]) -> bool:
    """Whether two rows on either side of a page break are one: each number is in one only, and one is not whole."""
    if not (isinstance(last, dict) and isinstance(first, dict)):
        return False
    lacking = [expected - _filled(row) for row in (last, first)]
    both = [(plain(last[key]), plain(first[key])) for key in _filled(last) & _filled(first)]
    run_on = all(isinstance(a, type(b)) and (isinstance(a, str | list) or a == b) for a, b in both)
    return any(lacking) and lacking[0].isdisjoint(lacking[1]) and run_on


def _without_repeated_lists(pages: list[list[Node]]) -> list[list[Node]]:
    """A list of several texts that a later page gives again, such as the lines of an address, is printed on each."""
    kept: dict[object, list[Node]] = {}
    for number, rows in enumerate(pages):
        is_texts = len(rows) > 1 and all(isinstance(row, Value) and isinstance(row.value, str) for row in rows)
        kept.setdefault(tuple(map(key_of, plain(rows))) if is_texts else number, rows)
    return list(kept.values())


def _filled(row: Node) -> set[str]:
    return {key for key, each in row.items() if not is_blank(plain(each))} if isinstance(row, dict) else set()


def _amounts(row: Node) -> dict[str, int]:
    """A row's numbers in thousandths, which add up exactly."""
    fields = row if isinstance(row, dict) else {"": row}
    numbers = {key: each.value for key, each in fields.items() if isinstance(each, Value)}
    return {key: round(Fraction(each) * 1000) for key, each in numbers.items() if type(each) in (int, float)}


def _words_of(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
