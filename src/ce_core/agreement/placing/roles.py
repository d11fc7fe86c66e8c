"""A merged word's role, from the readings that give roles."""

from bisect import bisect_right
from collections.abc import Sequence

from ce_core.model.reading import Reading
from ce_core.model.role import Role


def word_roles(count: int, sources: Sequence[tuple[Reading, Sequence[tuple[int, int] | None]]]) -> list[Role | None]:
    """`sources` are readings, each with the words' spans in it. The first that has a word decides."""
    roles: list[Role | None] = [None] * count
    for reading, spans in sources:
        ends = [end for _, end, _ in reading.roles]
        for at, span in enumerate(spans):
            if span and not roles[at] and (found := bisect_right(ends, (span[0] + span[1]) // 2)) < len(ends):
                roles[at] = Role(*reading.roles[found][2])
    return roles
