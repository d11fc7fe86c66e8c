"""`ce-ocr read`."""

from functools import partial
from typing import Annotated, Any, Literal

from typer import Exit, Option

import ce_core
from ce_core.cli import flags


def read(
    sources: flags.Sources,
    models: flags.Models = None,
    expert: flags.Expert = None,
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
    cascade: flags.Cascade = False,
    text_layer: Annotated[bool, Option("--text-layer", help="Let a PDF's own text vote, for free.")] = False,
    imported: flags.Imported = None,
    locate: flags.Locate = False,
    expert_scope: flags.ExpertScope = "page",
    corrections: flags.Corrections = None,
    budget: flags.Budget = None,
    budget_tokens: flags.BudgetTokens = None,
    cache: flags.Cache = None,
    no_cache: flags.NoCache = False,
    timeout: flags.Timeout = 180,
    retries: flags.Retries = 2,
    max_concurrency: flags.MaxConcurrency = 4,
    dry_run: flags.DryRun = False,
    quiet: flags.Quiet = False,
    max_cost: flags.MaxCost = None,
    prices: flags.Prices = None,
) -> None:
    """Read scans, and say how far to trust each page."""
    from ce_core.agreement.tasks import task_for
    from ce_core.cli.models import hosted, panel_of
    from ce_core.cli.running import check_paths, show_estimate, write_results

    indexes = flags.page_indexes(pages)
    check_paths(sources, output, [profile, *(corrections or [])])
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
        max_cost=max_cost,
        prices=flags.prices_of(prices),
        cache=flags.cache_folder(cache, no_cache),
        timeout=timeout,
        retries=retries,
        max_concurrency=max_concurrency,
    )
    choices: dict[str, Any] = {"password": password, "pages": indexes, "question": question}
    if dry_run:
        raise Exit(show_estimate(partial(pipeline.estimate, sources, **choices)))
    raise Exit(write_results(pipeline, partial(pipeline.read_many, sources, **choices), output, format, quiet=quiet))
