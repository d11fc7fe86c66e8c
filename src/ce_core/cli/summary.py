"""What stderr says about a run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext

from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from ce_core.cli.terminal import DOUBT_STYLE, complain, err, out, table
from ce_core.model.display import dollars, figure, token_count
from ce_core.model.errors import InputError, PageError
from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Reading, Usage
from ce_core.model.text import one_line
from ce_core.model.word import Word
from ce_core.pipeline.estimate import Estimate
from ce_core.readers.spending import OUT_OF_MONEY

MOST_WORDS_LISTED = 6
STYLES = {Status.ACCEPTED: "green", Status.CORRECTED: "cyan", Status.BLANK: "dim", Status.FAILED: "red"}


class Summary:
    def __init__(self, *, quiet: bool, spans_runs: bool = False) -> None:
        """With `spans_runs`, `--max-cost` counts earlier runs too."""
        self._quiet, self._spans_runs = quiet, spans_runs
        self._statuses: Counter[Status] = Counter()
        self._bad_files = self._pages = self._failed = self._unread = self._without_expert = 0

    def bad_file(self, error: InputError) -> None:
        self._bad_files += 1
        complain(str(error))

    def follow(self, pages: Iterable[PageResult]) -> Iterator[PageResult]:
        """Pass the pages on, with a line for each and a spinner while the next is awaited."""
        progress = Progress(
            SpinnerColumn(),
            TextColumn("{task.completed} pages read"),
            TimeElapsedColumn(),
            console=err,
            transient=True,
            redirect_stdout=False,
        )
        task, remaining = progress.add_task("", total=None), iter(pages)
        while True:
            with progress if err.is_terminal and not self._quiet else nullcontext():
                page = next(remaining, None)
            if page is None:
                return
            progress.advance(task, len(parts := page.parts or [page]))
            self._statuses[page.status] += 1
            read = [each for each in parts if not _is_unread(each)]
            self._pages += len(parts)
            self._failed += len(page.failed_pages)
            self._unread += len(parts) - len(read)
            self._without_expert += sum(_was_not_affordable(each.expert) for each in read)
            if read and (not self._quiet or page.failed_pages):
                err.print(_describe(page))
            yield page

    def close(self, usage: Mapping[str, Usage], hint: str | None = None) -> None:
        total, results = self._pages, self._statuses.total()
        if self._unread or self._without_expert:
            left = f"{self._unread} of {total} pages are unread, and {self._without_expert} more lack the expert"
            how = "Raise it" if self._spans_runs else "Run this again"
            err.print(f"--max-cost is reached: {left}. {how} to go on; what is cached is free.", style="yellow")
        if self._quiet or not total:
            return
        counts = ", ".join(f"{self._statuses[status]} {status}" for status in Status if self._statuses[status])
        records = f" in {results} record{'s' * (results != 1)}" * (results != total)
        err.print(f"{total} page{'s' * (total != 1)}{records}: {counts}")
        if any(used.calls or used.cache_hits for used in usage.values()):
            rows = (
                (
                    name,
                    used.calls,
                    used.cache_hits,
                    token_count(used.input_tokens, used),
                    token_count(used.output_tokens, used),
                    dollars(used.cost, used),
                )
                for name, used in usage.items()
            )
            err.print(table(("reader", "calls", "cached", "tokens in", "tokens out", "cost"), rows))
        if hint:
            err.print(hint)

    @property
    def exit_code(self) -> int:
        if self._bad_files:
            return InputError.exit_code
        return PageError.exit_code if self._failed else 0


def _is_unread(page: PageResult) -> bool:
    return bool(page.readings) and all(map(_was_not_affordable, page.readings.values()))


def _was_not_affordable(reading: Reading | None) -> bool:
    return reading is not None and (reading.reason or "").startswith(OUT_OF_MONEY)


def print_estimate(estimate: Estimate) -> None:
    def say(count: int, of_one: str, of_several: str) -> str:
        return f"{count} {of_one if count == 1 else of_several}"

    free = say(estimate.free_pages, "is blank or damaged and costs", "are blank or damaged and cost")
    out.print(f"{say(estimate.pages, 'page', 'pages')}, of which {free} nothing")
    if count := estimate.trusted_pages:
        trusted = say(count, "is taken from its own text, and costs", "are taken from their own text, and cost")
        out.print(f"{trusted} nothing either")
    if count := estimate.digital_pages:
        out.print(f"{say(count, 'is', 'are')} digital, and may cost nothing with --trust-text")
    costs = estimate.min_cost, estimate.max_cost
    rows = (
        (name, estimate.min_calls[name], most, estimate.cached[name], *(dollars(cost[name]) for cost in costs))
        for name, most in estimate.max_calls.items()
    )
    out.print(table(("reader", "calls at least", "at most", "cached", "cost, about", "at most"), rows))
    if estimate.assumed:
        err.print(
            f"For {one_line(', '.join(estimate.assumed))}, an image is assumed to take a token for each 28 x 28 pixels."
            " Read a few pages first, and the estimate goes by their tokens."
        )


def _describe(page: PageResult) -> Text:
    pages = f"page {page.index + 1}" if len(page.pages) == 1 else f"pages {page.index + 1}-{page.pages[-1] + 1}"
    line = Text(f"{one_line(page.source)} {pages}/{page.total_pages}: ")
    line.append(page.status, STYLES.get(page.status, "yellow"))
    if page.status not in (Status.BLANK, Status.FAILED):
        line.append(f"  δ {figure(page.delta)}  confidence {figure(page.confidence)}")
    doubtful = sorted((word for word in page.words if word.doubtful), key=lambda word: word.confidence or 0)
    if doubtful:
        line.append("\n  doubtful: ")
        line.append(Text(", ").join(map(_with_alternative, doubtful[:MOST_WORDS_LISTED])))
    if len(doubtful) > MOST_WORDS_LISTED:
        line.append(f" and {len(doubtful) - MOST_WORDS_LISTED} more")
    for problem in page.problems:
        line.append(f"\n  {one_line(problem)}")
    return line


def _with_alternative(word: Word) -> Text:
    other = next((f" or {one_line(seen.text)}" for seen in word.alternatives if seen.text), "")
    return Text.assemble((one_line(word.text), DOUBT_STYLE), f" ({word.confidence:.2f}{',' * bool(other)}{other})")
