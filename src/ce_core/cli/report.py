"""`ce-ocr report`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ce_core
from ce_core.cli import flags
from ce_core.cli.terminal import err, one_line


def report(
    results: Annotated[list[Path], Argument(metavar="RESULTS...", help="From `ce-ocr read -o results.jsonl`.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page to write.")] = Path("report.html"),
    max_pages: Annotated[int, Option(min=1, help="List this many of the worst pages.")] = 2000,
    max_images: Annotated[int, Option(min=0, help="Include the scans of this many of the worst pages.")] = 50,
    password: flags.Password = None,
) -> None:
    """Write a review page: one HTML file that shows what was doubted, and takes corrections."""
    flags.check_output(output, inputs=results)
    pages = chain.from_iterable(map(ce_core.load_results, results))
    ce_core.write_report(pages, output, max_pages=max_pages, max_images=max_images, password=password)
    err.print(f"Wrote {one_line(str(output))}")
