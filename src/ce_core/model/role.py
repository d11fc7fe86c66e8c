"""A word's part in the structure of its page."""

from typing import Any, Literal, NamedTuple

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

BlockKind = Literal[
    "paragraph",
    "heading",
    "item",  # of a list
    "table",
    "code",
    "figure",
    "caption",
    "formula",
    "footnote",
    "header",  # a running header
    "footer",  # a running footer
    "page_number",
    "line_number",  # in the margin of a pleading or a poem
    "gap",  # stands for a page that is missing or could not be read
]


class Look(NamedTuple):
    """How a heading is set, where a PDF states it. Headings that look alike have one depth in the file's outline.

    Attributes:
        size: Of the type, in points.
        weight: 400 is regular and 700 is bold.
        tint: How far the ink's red and blue lie above its green, in levels of 255.
        bookmark: The depth, from 1, of the PDF's bookmark that names the heading; 0 if none does.
    """

    size: float
    weight: int
    is_italic: bool = False
    is_underlined: bool = False
    tint: tuple[int, int] = (0, 0)
    bookmark: int = 0


class Role(NamedTuple):
    """The words of one paragraph, heading, list item or table cell have equal roles.

    Attributes:
        block: The number of the word's block on the page.
        level: A heading's rank, or how deeply an item is nested, from 1. In a table, the number of its header's rows
            if there are several.
        row: In a table. Row 0 is the header, and is empty if the table has none.
        row_span: How many rows a merged cell covers. `row` and `column` are those of its top left corner.
    """

    kind: BlockKind
    block: int
    level: int = 0
    row: int = 0
    column: int = 0
    row_span: int = 1
    column_span: int = 1
    look: Look | None = None

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        """Spans and a look are stored only where there are any, so most roles are stored as five values."""
        stored = core_schema.plain_serializer_function_ser_schema(
            lambda role: role[: 8 if role.look else 5 if role[5:7] == (1, 1) else 7]
        )
        return core_schema.no_info_after_validator_function(lambda role: role, handler(source), serialization=stored)


class RoleSpan(NamedTuple):
    """The role of `text[start:end]` of a reading."""

    start: int
    end: int
    role: Role
