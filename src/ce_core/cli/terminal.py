"""The two output streams. File names and OCR text reach them as text, never as markup or escape codes."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ce_core.model.secrets import without_url_secrets
from ce_core.model.text import CONTROLS, one_line

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
DOUBT_STYLE = "black on yellow"


def plain_json(json: str) -> str:
    """The same JSON value, with the controls that JSON may leave bare written as escapes."""
    return CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", json)


def complain(message: str) -> None:
    err.print(f"error: {one_line(without_url_secrets(message))}", style="red")


def table(header: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> Table:
    laid_out = Table(box=None, pad_edge=False)
    for position, title in enumerate(header):
        laid_out.add_column(title, justify="right" if position else "left", overflow="fold")
    for row in rows:
        laid_out.add_row(*(Text(one_line(str(cell))) for cell in row))
    return laid_out
