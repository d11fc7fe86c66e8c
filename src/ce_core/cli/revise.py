"""`ce-ocr revise`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import ce_core
from ce_core.cli import flags
from ce_core.cli.terminal import complain, err
from ce_core.model.errors import InputError


def revise(
    results: Annotated[Path, Argument(metavar="RESULTS", help="From `ce-ocr read` or `ce-ocr extract`.")],
    expert: Annotated[str, Option(metavar="PROVIDER:NAME", help="The model that gets the hard pages.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="It may be the results file itself.")],
    expert_scope: flags.ExpertScope = "page",
    budget: flags.Budget = None,
    budget_tokens: flags.BudgetTokens = None,
    max_cost: flags.MaxCost = None,
    prices: flags.Prices = None,
    password: flags.Password = None,
    locate: flags.Locate = False,
    cache: flags.Cache = None,
    no_cache: flags.NoCache = False,
    timeout: flags.Timeout = 180,
) -> None:
    """Send the disputed pages of stored results to an expert, worst first, while its budget lasts."""
    from ce_core.cli.models import hosted
    from ce_core.model.display import dollars

    flags.check_output(output)
    reader, errors = hosted(expert, timeout=timeout), list[InputError]()
    pipeline = ce_core.Pipeline(
        [reader],  # the panel is never asked
        expert=reader,
        expert_scope=expert_scope,
        budget=ce_core.Budget(calls=budget, tokens=budget_tokens),
        max_cost=max_cost,
        prices=flags.prices_of(prices),
        locate=locate,
        cache=flags.cache_folder(cache, no_cache),
        timeout=timeout,
    )
    before = list(ce_core.load_results(results))
    after = pipeline.revise(before, password=password, on_error=errors.append)
    ce_core.save_results(after, output)
    for message in dict.fromkeys(map(str, errors)):
        complain(message)
    done = sum(was.status != now.status for was, now in zip(before, after, strict=True))
    left, spent = sum(page.status in ("disputed", "unverified") for page in after), [*pipeline.usage.values()][-1]
    cost = dollars(spent.cost, spent) if spent.calls else "nothing"
    err.print(
        f"Pages corrected: {done}, in {spent.calls} calls that cost {cost}. Still disputed or unverified: {left}."
    )
    raise Exit(InputError.exit_code if errors else 0)
