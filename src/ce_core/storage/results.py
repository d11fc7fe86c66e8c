"""Stored results: JSON Lines, one `PageResult` a line, or Parquet with that line in a column."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from ce_core.model.errors import InputError, needs_extra
from ce_core.model.page import PageResult
from ce_core.storage.earlier import EarlierResults
from ce_core.storage.files import load_lines, parse
from ce_core.storage.output import writing


def save_results(pages: Iterable[PageResult], path: str | PathLike[str]) -> None:
    """Write each page as it arrives, so that an interrupted run keeps what it had read.

    A file that exists is replaced only at the end; until then the pages are in `NAME.partial`. A page that failed
    keeps the result that the file had for it.
    """
    with writing(path) as output:
        earlier = EarlierResults(output.earlier)
        for page in pages:
            output.write(earlier.unless_failed(page).model_dump_json() + "\n")


def load_results(path: str | PathLike[str]) -> Iterator[PageResult]:
    """Stored pages, lazily: a file from `save_results` or `ce-ocr read`, or a folder from `read_on_ray`."""
    path = Path(path)
    files = sorted([*path.glob("*.jsonl"), *path.glob("*.parquet")]) if path.is_dir() else [path]
    if not files:
        raise InputError(str(path), "the folder holds no .jsonl or .parquet files")
    for file in files:
        yield from _load_parquet(file) if file.suffix == ".parquet" else load_lines(file, PageResult)


def _load_parquet(path: Path) -> Iterator[PageResult]:
    with needs_extra("ray"):
        from pyarrow import ArrowException, parquet
    try:
        results = parquet.read_table(path, columns=["result"])["result"]
    except (OSError, ArrowException) as error:
        raise InputError(str(path), "not a Parquet file of results, with a `result` column") from error
    for number, json in enumerate(results, 1):
        yield parse(json.as_py(), PageResult, f"{path}, row {number}")
