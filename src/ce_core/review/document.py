"""Results as one HTML file that works offline."""

import base64
import hashlib
import heapq
import logging
from collections.abc import Iterable, Mapping
from os import PathLike

from jinja2 import Environment, PackageLoader, StrictUndefined

from ce_core.model.display import dollars, figure, short_names, token_count
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import PageResult, Status
from ce_core.pages.source import Source
from ce_core.review.bundle import bundled_script
from ce_core.review.detail import listing, packed_detail
from ce_core.review.overview import Overview
from ce_core.review.scans import Scan, scan_of
from ce_core.storage.output import writing

WORST_FIRST = (Status.FAILED, Status.DISPUTED, Status.UNVERIFIED, Status.CORRECTED, Status.ACCEPTED, Status.BLANK)

log = logging.getLogger("ce_core")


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
        max_images: How many of those get their scan, which is rendered again from the path in `page.source`.
        sources: By `page.source`, the scans that are not at such a path.
    """
    if max_pages < 1 or max_images < 0:
        raise ConfigurationError("max_pages must be 1 or more, and max_images 0 or more")
    overview = Overview()
    worst = heapq.nsmallest(max_pages, map(overview.count, pages), key=_standing)
    scans = [scan_of(page, sources or {}, password) for page in worst[:max_images]]
    if missing := [(page, scan) for page, scan in zip(worst, scans, strict=False) if "absence" in scan]:
        page, scan = missing[0]
        log.warning(
            "%d page(s) are shown without their scan, such as %r. %s", len(missing), page.source, scan["absence"]
        )
    scans += [Scan(absence=f"Scans are included for the worst {max_images} pages only.")] * (len(worst) - len(scans))
    details = [packed_detail(page) for page in worst]

    names, script = short_names({page.source for page in worst}), bundled_script()
    templates = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined)
    html = templates.get_template("review.html").render(
        overview=overview,
        statuses=WORST_FIRST,
        max_images=max_images,
        pages=[
            {**listing(p, names[p.source]), **scan, "packed": d}
            for p, scan, d in zip(worst, scans, details, strict=True)
        ],
        script=script,
        script_hash=_sha256(script),
        figure=figure,
        dollars=dollars,
        token_count=token_count,
    )
    with writing(output) as file:
        file.write(html)


def _standing(page: PageResult) -> tuple[int, float, float]:
    return WORST_FIRST.index(page.status), page.confidence or 0, -(page.delta or 0)


def _sha256(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
