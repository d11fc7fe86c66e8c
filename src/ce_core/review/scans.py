"""Pictures of pages, rendered again from their files: results hold no images."""

from collections.abc import Mapping
from typing import TypedDict

from ce_core.model.errors import InputError
from ce_core.model.page import PageResult
from ce_core.pages.limits import Limits
from ce_core.pages.source import Source, reopen_source

# Sharp enough to read when zoomed, and small enough that fifty can be mailed.
SIZE = Limits(max_image_edge=1800, max_image_bytes=300_000)


class Scan(TypedDict, total=False):
    """A page's picture as a data URL, or the reason why there is none."""

    image: str
    absence: str


def scan_of(page: PageResult, sources: Mapping[str, Source], password: str | None) -> Scan:
    source = sources.get(page.source, page.source)
    try:
        with reopen_source(source, page.total_pages, password=password, limits=SIZE) as document:
            image = document.render(page.index)
    except InputError as error:
        return Scan(absence=f"The scan could not be opened: {error.cause}")
    return Scan(image=f"data:{image.mime_type};base64,{image.base64}")
