"""What the commands that call models have in common."""

from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from ce_core.cli import flags
from ce_core.cli.summary import Summary, print_estimate
from ce_core.cli.writer import Writer
from ce_core.model.errors import InputError
from ce_core.model.page import PageResult
from ce_core.pages.files import find_files
from ce_core.pipeline.estimate import Estimate
from ce_core.pipeline.pipeline import Pipeline


def check_paths(sources: list[str], output: Path | None, others: list[Path | None]) -> None:
    """Find these mistakes before anything is paid for or overwritten."""
    flags.check_output(output, inputs=[*sources, *others])
    if next(find_files(sources), None) is None:
        raise InputError(", ".join(sources), "no PDFs or images found")


def show_estimate(estimate: Callable[..., Estimate]) -> int:
    summary = Summary(quiet=True)
    print_estimate(estimate(on_error=summary.bad_file))
    return summary.exit_code


def write_results(
    pipeline: Pipeline,
    start: Callable[..., Generator[PageResult, None, None]],
    output: Path | None,
    format: str | None,
    *,
    quiet: bool,
) -> int:
    """`start` takes `on_error`, and gives the pages. This gives the exit code."""
    summary = Summary(quiet=quiet)
    with Writer(output, format) as writer:

        def bad_file(error: InputError) -> None:
            summary.bad_file(error)
            writer.bad_file(error)

        try:
            with closing(start(on_error=bad_file)) as results:
                for page in summary.follow(results):
                    writer.write(page)
        finally:
            summary.close(pipeline.usage)
        writer.finish()
    return summary.exit_code
