"""`ce-ocr correct`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import ce_core
from ce_core.cli import flags
from ce_core.cli.terminal import complain, err, one_line
from ce_core.model.errors import InputError


def correct(
    results: Annotated[Path, Argument(metavar="RESULTS", help="From `ce-ocr read -o results.jsonl`.")],
    corrections: Annotated[
        list[Path], Argument(metavar="CORRECTIONS...", help="From the review page, the latest last.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The corrected results.")],
) -> None:
    """Carry corrections into stored results. No model is called."""
    flags.check_output(output, inputs=[results, *corrections])
    errors: list[InputError] = []
    ce_core.save_results(
        ce_core.apply_corrections(ce_core.load_results(results), corrections, on_error=errors.append), output
    )
    for error in errors:
        complain(str(error))
    err.print(f"Wrote {one_line(str(output))}")
    raise Exit(InputError.exit_code if errors else 0)
