"""The review page: results as one HTML file that works offline, with an overview of the run."""

import base64
import hashlib
import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from os import PathLike
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ce_core.model.display import dollars, figure, token_count
from ce_core.model.doubts import Cause
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Outcome, Usage
from ce_core.pages.source import Source
from ce_core.review.detail import causes_by_word, report_data, scans_of
from ce_core.storage.output import writing

WORST_FIRST = (Status.FAILED, Status.DISPUTED, Status.UNVERIFIED, Status.CORRECTED, Status.ACCEPTED, Status.BLANK)

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.M)
_BARS = 40
_AXIS_ENDS = (0.02, 0.04, 0.08, 0.2, 0.4, 0.8)  # the histogram marks their quarters, which are round


def write_report(
    pages: Iterable[PageResult],
    output: str | PathLike[str],
    *,
    max_pages: int = 2000,
    max_images: int = 50,
    password: str | None = None,
    sources: Mapping[str, Source] | None = None,
) -> None:
    """Write the review page. Its overview counts every page; its list holds the worst.

    Args:
        max_pages: How many of the worst pages to list.
        max_images: How many scans to include, for the worst of those. A record of several pages has several. Results
            hold no images, so scans are rendered again from the path in `page.source`.
        sources: By `page.source`, the scans that are not at such a path.
    """
    if max_pages < 1 or max_images < 0:
        raise ConfigurationError("max_pages must be 1 or more, and max_images 0 or more")
    overview = Overview()
    worst = heapq.nsmallest(max_pages, map(overview.count, pages), key=_standing)
    script = bundled_script()
    templates = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # and unsorted: a form has its schema's order
    html = templates.get_template("review.html").render(
        overview=overview,
        statuses=WORST_FIRST,
        max_images=max_images,
        scan_count=sum(len(page.pages) for page in worst),
        pages=worst,
        data=report_data(worst, scans_of(worst, max_images, sources or {}, password)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        figure=figure,
        dollars=dollars,
        token_count=token_count,
    )
    with writing(output) as file:
        file.write(html)


def bundled_script(entry: str = "main.js") -> str:
    """The script's modules as one script, since a page that is a single file can import nothing.

    Each module follows those that it imports. They then share one scope, so no two may declare the same name.
    """
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in modules:
            source = (files(__package__) / "assets" / "script" / name).read_text(encoding="utf-8")
            for imported in _IMPORT.findall(source):
                add(imported)
            modules[name] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))

    add(entry)
    return "\n".join(modules.values())


def _standing(page: PageResult) -> tuple[int, float, float]:
    return WORST_FIRST.index(page.status), page.confidence or 0, -(page.delta or 0)


@dataclass
class ReaderFigures:
    usage: Usage = field(default_factory=Usage)
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    entropies: list[float] = field(default_factory=list)

    @property
    def agreement(self) -> float | None:
        """One minus the reader's mean distance to the other readers."""
        return 1 - float(np.mean(self.entropies)) if self.entropies else None

    @property
    def failures(self) -> str:
        return ", ".join(f"{n} {outcome}" for outcome, n in self.outcomes.most_common() if outcome != Outcome.COMPLETE)


class Histogram(NamedTuple):
    counts: list[int]
    top: float  # the δ at the right edge


class Overview:
    """The figures for a whole run, gathered in one pass over its pages."""

    def __init__(self) -> None:
        self.statuses: Counter[Status] = Counter()
        self.holding: Counter[Cause] = Counter()  # how many pages each cause holds back
        self.remarks: Counter[Cause] = Counter()  # and on how many more it is only noted
        self.doubtful_words: Counter[str] = Counter()
        self.readers: defaultdict[str, ReaderFigures] = defaultdict(ReaderFigures)
        self.thresholds: set[float] = set()
        self.deltas: list[float] = []

    def count(self, page: PageResult) -> PageResult:
        self.statuses[page.status] += 1
        holding = {doubt.cause for doubt in page.doubts if doubt.holds}
        self.holding.update(holding)
        self.remarks.update({doubt.cause for doubt in page.doubts} - holding)
        self.doubtful_words.update(causes_by_word(page).values())
        if page.delta is not None:
            self.deltas.append(page.delta)
        if page.threshold is not None:
            self.thresholds.add(page.threshold)
        for name, reading in page.all_readings.items():
            self.readers[name].usage += reading.usage
            self.readers[name].outcomes[reading.outcome] += 1
        for name, entropy in page.entropies.items():
            self.readers[name].entropies.append(entropy)
        return page

    @property
    def causes(self) -> list[Cause]:
        return sorted(self.holding | self.remarks, key=lambda cause: (-self.holding[cause], cause))

    @property
    def histogram(self) -> Histogram:
        needed = max([*self.deltas, *(1.25 * theta for theta in self.thresholds)])
        top = next((top for top in _AXIS_ENDS if top >= needed), 1.0)
        return Histogram(np.histogram(self.deltas, _BARS, (0, top))[0].tolist(), top)
