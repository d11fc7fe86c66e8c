"""The weighted vote in each slot of a record. Having nothing there is a vote too."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from rapidfuzz.distance import Indel

from ce_core.agreement.records.aligning import Slot
from ce_core.agreement.records.schema import Ambiguous, with_first_meanings
from ce_core.agreement.records.values import is_blank, key_of
from ce_core.model.json_text import Json

_ALIKE = 0.6  # strings that have this much in common are readings of one string


@dataclass(frozen=True, eq=False)
class Choice:
    """A value, and the readers that have it."""

    value: Json
    readers: tuple[str, ...]


@dataclass(eq=False)
class Leaf:
    """A scalar of the merged record. `ceiling` is a limit on its confidence.

    Attributes:
        is_validated: It is the one value with which the record passes its validators.
    """

    chosen: Choice
    others: list[Choice] = field(default_factory=list)
    is_ambiguous: bool = False
    is_validated: bool = False
    ceiling: float = 1.0


Tree: TypeAlias = "Leaf | dict[str, Tree] | list[Tree]"


def leaves(tree: Tree) -> Iterator[Leaf]:
    if isinstance(tree, Leaf):
        yield tree
    else:
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(child)


def value_of(tree: Tree) -> Json:
    if isinstance(tree, dict):
        return {key: value_of(child) for key, child in tree.items()}
    return tree.chosen.value if isinstance(tree, Leaf) else list(map(value_of, tree))


@dataclass(frozen=True)
class Vote:
    """The reader listed first wins a tie. `merge_text` votes on the letters of strings, by reader."""

    weights: Mapping[str, float]
    merge_text: Callable[[Mapping[str, str]], str]

    def on(self, slot: Slot, voters: Sequence[str]) -> Tree:
        """`voters` are those that have the row in which the slot stands."""
        if slot.fields is None and slot.rows is None:
            return self._on_scalar(slot, voters)
        shape = dict if slot.fields is not None else list
        if not self._is_most([name for name, value in slot.values.items() if isinstance(value, shape)], voters):
            return self._on_scalar(slot, voters)
        if slot.fields is not None:
            kept = {key: child for key, child in slot.fields.items() if self._is_most(list(child.values), voters)}
            return {key: self.on(child, voters) for key, child in kept.items()}
        return [self.on(row, list(row.values)) for row in slot.rows or [] if self._is_most(list(row.values), voters)]

    def _weight(self, readers: Sequence[str]) -> float:
        return round(sum(self.weights[name] for name in readers), 9)

    def _is_most(self, readers: Sequence[str], voters: Sequence[str]) -> bool:
        """Half is enough: what stays can be doubted, and what goes can't."""
        return 2 * self._weight(readers) >= self._weight(voters)

    def _on_scalar(self, slot: Slot, voters: Sequence[str]) -> Leaf:
        groups: dict[str, list[str]] = defaultdict(list)
        for name in voters:
            groups[slot.keys.get(name, "")].append(name)
        choices = [Choice(self._spelling(slot, readers), tuple(readers)) for readers in groups.values()]
        choices.sort(key=lambda choice: (-self._weight(choice.readers), is_blank(choice.value)))
        scalars = [choice for choice in choices if not isinstance(choice.value, dict | list)]
        chosen = self._winner(scalars, voters) if scalars else Choice(None, ())
        leaf = Leaf(chosen, [choice for choice in choices if choice is not chosen])
        if unclear := next((v for name in chosen.readers if isinstance(v := slot.values.get(name), Ambiguous)), None):
            leaf.is_ambiguous = True
            leaf.others += [Choice(meaning, ()) for meaning in unclear.meanings if meaning != chosen.value]
        if skipped := tuple(name for name in self.weights if name not in voters):
            leaf.others.append(Choice(None, skipped))
        return leaf

    def _spelling(self, slot: Slot, readers: Sequence[str]) -> Json:
        """The commonest way in which these readers write what they agree on. No meaning is guessed."""
        ways: dict[str, list[str]] = defaultdict(list)
        for name in filter(slot.values.__contains__, readers):
            ways[repr(slot.values[name])].append(name)
        clear = [own for own in ways.values() if not isinstance(slot.values[own[0]], Ambiguous)]
        if not ways:
            return None
        value = slot.values[max(clear or ways.values(), key=self._weight)[0]]
        if is_blank(value):
            return value if isinstance(value, str) and not value.strip() else None
        return value.written if isinstance(value, Ambiguous) else with_first_meanings(value)

    def _winner(self, choices: list[Choice], voters: Sequence[str]) -> Choice:
        """Without a majority, strings that nearly agree pool their votes, and are merged letter by letter."""
        if 2 * self._weight(choices[0].readers) > self._weight(voters):
            return choices[0]
        words = [each for each in choices if _is_prose(each.value)]

        def likeness(a: Choice, b: Choice) -> float:
            return 1 if a is b else Indel.normalized_similarity(key_of(a.value), key_of(b.value), score_cutoff=_ALIKE)

        def pooled(choice: Choice) -> float:
            alike = words if choice in words else [choice]
            return sum(self._weight(other.readers) * likeness(choice, other) for other in alike)

        best = max(choices, key=pooled)
        alike = [best, *(other for other in words if best in words and other is not best and likeness(best, other))]
        if len(alike) < 3:
            return best
        merged = self.merge_text({name: choice.value for choice in alike for name in choice.readers})
        return next((choice for choice in alike if key_of(choice.value) == key_of(merged)), Choice(merged, ()))


def _is_prose(value: Json) -> bool:
    """A splice of two numbers would be one that nobody saw."""
    return isinstance(value, str) and 2 * sum(map(str.isalpha, value)) > len(value.replace(" ", ""))
