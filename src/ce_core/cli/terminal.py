"""The two output streams. File names and OCR text reach them as text, never as markup or escape codes."""

import re
from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ce_core.model.secrets import without_url_secrets

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

# Controls but for tab and line feed, overrides of the writing direction, and undecodable bytes of file names.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def plain(text: str) -> str:
    """`text` with each control character replaced by one harmless character, so that offsets still hold."""
    return _UNSAFE.sub(lambda match: " " if match[0] in "\r\v\f" else "\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(plain(text).splitlines())


def plain_json(json: str) -> str:
    """The same JSON value, with the controls that JSON may leave bare written as escapes."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json)


def complain(message: str) -> None:
    err.print(f"error: {one_line(without_url_secrets(message))}", style="red")


def table(header: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> Table:
    laid_out = Table(box=None, pad_edge=False)
    for position, title in enumerate(header):
        laid_out.add_column(title, justify="right" if position else "left", overflow="fold")
    for row in rows:
        laid_out.add_row(*(Text(one_line(str(cell))) for cell in row))
    return laid_out
