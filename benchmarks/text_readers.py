"""Totals and dates of receipts, from models that see the local panel's text and no image.

Usage: python -m benchmarks.text_readers FOLDER SPEC [SPEC...]

FOLDER has NAME.jpg, and NAME.json with its `total` and `date`. A SPEC is as for `ce-ocr extract --model`.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import ce_core
from benchmarks.data import print_table
from ce_core.pipeline.config import hosted

SCHEMA = {
    "title": "Receipt",
    "type": "object",
    "properties": {"total": {"type": "number"}, "date": {"type": "string"}},
    "required": ["total", "date"],
}


def is_right(name: str, value: object, truth: str) -> bool:
    """A date must be copied as it is printed, and may have its time after it."""
    if name == "total":
        return value == (float(re.sub(r"[^\d.]", "", truth)) if truth else None)
    return re.sub(r"\W", "", str(value)).casefold().startswith(re.sub(r"\W", "", truth).casefold())


def main(folder: Path, specs: list[str]) -> None:
    readers = [hosted(f"{spec},sees=text", timeout=1800) for spec in specs]
    pipeline = ce_core.Pipeline(readers, cache=".ce-cache", timeout=1800, max_concurrency=1)
    counts = Counter[str]()
    for record in pipeline.extract_many(sorted(folder.glob("*.jpg")), SCHEMA):
        truth = json.loads(Path(record.source).with_suffix(".json").read_text(encoding="utf-8"))
        value = record.value or {}
        wrong = [name for name in ("total", "date") if not is_right(name, value.get(name), truth[name])]
        counts.update([record.status, *(f"{name} right" for name in ("total", "date") if name not in wrong)])
        counts["accepted with a wrong field"] += bool(wrong) and record.status == "accepted"
        print(Path(record.source).name, record.status, value, wrong, file=sys.stderr, flush=True)
    print_table(["", "Receipts"], [[name, count] for name, count in sorted(counts.items())])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
