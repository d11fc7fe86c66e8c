"""`ce-ocr read`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import ce_core
from ce_core.cli import flags
from ce_core.model.errors import InputError


def read(
    sources: Annotated[list[str], Argument(metavar="FILES_OR_FOLDERS...", help="PDFs, images, or folders of them.")],
    models: flags.Models = None,
    expert: Annotated[str | None, Option(metavar="PROVIDER:NAME", help="The model that gets the hard pages.")] = None,
    threshold: flags.Threshold = None,
    profile: flags.ProfileFile = None,
    format: flags.Format = None,
    output: flags.Output = None,
    pages: flags.Pages = None,
    password: flags.Password = None,
    question: Annotated[str | None, Option(help="Ask this about each page, instead of transcribing it.")] = None,
    tesseract: flags.Tesseract = None,
    languages: flags.Languages = None,
    merge: Annotated[Literal["vote", "select"], Option(help="Vote within readings, or pick a whole one.")] = "vote",
    metric: flags.Metric = "edit",
    aggregate: flags.Aggregate = "mean_distance",
    raw: Annotated[bool, Option("--raw", help="Compare readings as they are: no tidying or screening.")] = False,
    cascade: Annotated[bool, Option("--cascade", help="Ask two readers first, the rest only if they differ.")] = False,
    text_layer: Annotated[bool, Option("--text-layer", help="Let a PDF's own text vote, for free.")] = False,
    imported: flags.Imported = None,
    locate: flags.Locate = False,
    expert_scope: Annotated[Literal["page", "regions"], Option(help="What the expert is shown.")] = "page",
    corrections: Annotated[list[Path] | None, Option(metavar="FILE", help="From the review page; repeat it.")] = None,
    budget: Annotated[int | None, Option(metavar="CALLS", help="The most calls that the expert may get.")] = None,
    budget_tokens: Annotated[int | None, Option(help="The most tokens that the expert may use.")] = None,
    cache: flags.Cache = None,
    no_cache: flags.NoCache = False,
    timeout: flags.Timeout = 180,
    retries: Annotated[int, Option(help="Further tries after a fault that may pass.")] = 2,
    max_concurrency: Annotated[int, Option(help="Pages in flight, and requests in flight per reader.")] = 4,
    dry_run: Annotated[bool, Option("--dry-run", help="Count the pages and calls, and call nobody.")] = False,
    quiet: flags.Quiet = False,
) -> None:
    """Read scans, and say how far to trust each page."""
    from ce_core.agreement.tasks import task_for
    from ce_core.cli.models import hosted, panel_of
    from ce_core.cli.summary import Summary, print_estimate
    from ce_core.cli.writer import Writer

    indexes = flags.page_indexes(pages)
    _check_paths(sources, output, [profile, *(corrections or [])])
    pipeline = ce_core.Pipeline(
        [
            *panel_of(models, tesseract=tesseract, languages=languages, timeout=timeout),
            *map(ce_core.imported, imported or []),
        ],
        expert=hosted(expert, timeout=timeout) if expert else None,
        threshold=threshold,
        profile=ce_core.Profile.load(profile) if profile else None,
        task=task_for(question).name,
        merge=merge,
        metric=metric,
        aggregate=aggregate,
        raw=raw,
        cascade=cascade,
        text_layer=text_layer,
        locate=locate,
        expert_scope=expert_scope,
        corrections=corrections,
        budget=ce_core.Budget(calls=budget, tokens=budget_tokens),
        cache=flags.cache_folder(cache, no_cache),
        timeout=timeout,
        retries=retries,
        max_concurrency=max_concurrency,
    )
    summary = Summary(quiet=quiet)
    if dry_run:
        print_estimate(
            pipeline.estimate(sources, password=password, pages=indexes, question=question, on_error=summary.bad_file)
        )
        raise Exit(summary.exit_code)
    with Writer(output, format) as writer:

        def bad_file(error: InputError) -> None:
            summary.bad_file(error)
            writer.bad_file(error)

        results = pipeline.read_many(sources, password=password, pages=indexes, question=question, on_error=bad_file)
        try:
            with closing(results):
                for page in summary.follow(results):
                    writer.write(page)
        finally:
            summary.close(pipeline.usage)
        writer.finish()
    raise Exit(summary.exit_code)


def _check_paths(sources: list[str], output: Path | None, others: list[Path | None]) -> None:
    """Find these mistakes before anything is paid for or overwritten."""
    from ce_core.pages.folders import find_files

    flags.check_output(output, inputs=[*sources, *others])
    if next(find_files(sources), None) is None:
        raise InputError(", ".join(sources), "no PDFs or images found")
