"""Merged readings that belong to no file, as pages."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from ce_core.model.consensus import Consensus
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import PageResult
from ce_core.pipeline.gate import PageId, judge, page_result
from ce_core.pipeline.options import Settings

Results: TypeAlias = PageResult | Consensus | Iterable[PageResult | Consensus]


def as_pages(results: Results) -> Iterator[PageResult]:
    """A `Consensus` gets the status that a default pipeline would give it, and a hash of its readings as its source."""
    for result in [results] if isinstance(results, PageResult | Consensus | str) else results:
        if isinstance(result, Consensus):
            readings = repr([(name, reading.text) for name, reading in result.readings.items()] + [result.text])
            source = "sha256:" + hashlib.sha256(readings.encode()).hexdigest()
            yield page_result(PageId.unlabelled(source, 0, 1), judge(result, Settings.of({})))
        elif isinstance(result, PageResult):
            yield result
        else:
            raise ConfigurationError(f"expected page results or a Consensus, not {type(result).__name__}")
