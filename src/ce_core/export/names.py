"""What each scan's export is called."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path, PurePath


def export_names(sources: Collection[str], suffix: str) -> dict[str, PurePath]:
    """Each scan's path below the folder that holds them all. Scans that differ only in their suffix keep it."""
    paths = {source: Path(os.path.abspath(source.replace("sha256:", "sha256-", 1))) for source in sources}  # noqa: PTH100
    base = os.path.commonpath([path.parent for path in paths.values()])
    below = {source: path.relative_to(base) for source, path in paths.items()}
    stems = Counter(str(path.with_suffix("")).casefold() for path in set(below.values()))
    return {
        source: path.with_name((path.stem if stems[str(path.with_suffix("")).casefold()] == 1 else path.name) + suffix)
        for source, path in below.items()
    }
