"""A word's part in the structure of its page."""

from typing import Literal, NamedTuple

BlockKind = Literal["paragraph", "heading", "item", "table", "code"]


class Role(NamedTuple):
    """The words of one paragraph, heading, list item or table cell have equal roles.

    Attributes:
        block: The number of its paragraph, heading, item or table on the page.
        level: A heading's rank, or how deeply an item is nested, from 1.
        row: In a table. Row 0 is the header, and is empty if the table has none.
    """

    kind: BlockKind
    block: int
    level: int = 0
    row: int = 0
    column: int = 0


class RoleSpan(NamedTuple):
    """The role of `text[start:end]` of a reading."""

    start: int
    end: int
    role: Role
