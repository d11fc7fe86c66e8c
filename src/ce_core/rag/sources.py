"""One name for a file, however its path was written."""

from os import PathLike
from pathlib import Path
from typing import TypeAlias

Root: TypeAlias = str | PathLike[str] | None


def source_name(source: str, root: Root) -> str:
    """The path below `root`, or for a file elsewhere the absolute path. A content hash is stable as it is."""
    if root is None or source.startswith("sha256:"):
        return source
    path, root = Path(source), Path(root).resolve()
    root = root.parent if root.is_file() else root
    path = path.parent.resolve() / path.name  # a symbolic link to a file keeps its own name, not its target's
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
