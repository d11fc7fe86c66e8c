"""Pictures of pages, rendered again from their files: results hold no images."""

from collections.abc import Mapping
from typing import TypedDict

from ce_core.model.errors import InputError
from ce_core.model.page import PageResult
from ce_core.pages.limits import Limits
from ce_core.pages.source import Source, open_source

# Sharp enough to read when zoomed, and small enough that fifty can be mailed.
SIZE = Limits(max_image_edge=1800, max_image_bytes=300_000)


class Scan(TypedDict, total=False):
    """A picture, or why there is none."""

    image: str
    absence: str


def scan_of(page: PageResult, sources: Mapping[str, Source], password: str | None) -> Scan:
    try:
        with open_source(sources.get(page.source, page.source), password=password, limits=SIZE) as document:
            if document.page_count != page.total_pages:
                raise InputError(page.source, f"it now has {document.page_count} pages, not {page.total_pages}")
            image = document.render(page.index)
    except InputError as error:
        return Scan(absence=f"The scan could not be opened: {error.cause}")
    return Scan(image=f"data:{image.mime_type};base64,{image.base64}")
