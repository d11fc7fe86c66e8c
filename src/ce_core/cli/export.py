"""`ce-ocr export`."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import ce_core
from ce_core.cli import flags
from ce_core.cli.terminal import complain, err, one_line
from ce_core.model.errors import InputError


def export(
    results: Annotated[list[Path], Argument(metavar="RESULTS...", help="From `ce-ocr read -o results.jsonl`.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Gets one file for each scan.")],
    format: Annotated[
        Literal["pdf", "hocr", "alto", "text", "markdown", "csv"], Option("--format", "-f", help="What to write.")
    ] = "pdf",
    password: flags.Password = None,
    quiet: flags.Quiet = False,
) -> None:
    """Write searchable PDFs, hOCR, ALTO, text, Markdown or CSV from stored results. No model is called."""
    errors: list[InputError] = []

    def bad_scan(error: InputError) -> None:
        errors.append(error)
        complain(str(error))

    pages = chain.from_iterable(map(ce_core.load_results, results))
    for path in ce_core.export_results(pages, output, format=format, password=password, on_error=bad_scan):
        if not quiet:
            err.print(f"Wrote {one_line(str(path))}")
    raise Exit(InputError.exit_code if errors else 0)
