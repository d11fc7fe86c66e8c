"""From one PDF of several scanned invoices to a CSV. You are asked about each field that the vote left open.

Usage: python examples/invoices.py examples/invoices.pdf FOLDER MODEL MODEL [--text]

The models are OpenAI's, or those of the server in OPENAI_BASE_URL. With --text they get the local panel's text in
place of the images.
"""

import argparse
import json
from pathlib import Path

from langchain_openai import ChatOpenAI

import ce_core
from ce_langchain import as_reader


def settle(record: ce_core.PageResult) -> dict | None:
    """Ask about the fields that hold a record back. The answers make a line of a corrections file."""
    open_fields = {pointer for doubt in record.doubts if doubt.holds for pointer in doubt.fields}
    edits = []
    for (pointer, field), word in zip(record.fields.items(), record.words, strict=True):
        if pointer in open_fields:
            seen = " or ".join(repr(each.text) for each in (word, *field.alternatives))
            if answer := input(f"Page {field.page + 1}, {pointer} was read as {seen}. What is printed? "):
                edits.append({"start": word.start, "end": word.end, "text": answer})
    page = {"source": record.source, "index": record.index, "question": record.question}
    return {"version": 2, **page, "text": record.text, "edits": edits} if edits else None


def main(pile: Path, folder: Path, models: list[str], sees: str) -> None:
    readers = [as_reader(ChatOpenAI(model=name), sees=sees) for name in models]
    pipeline = ce_core.Pipeline(readers, cache=folder / "readings")
    records = list(pipeline.extract(pile, ce_core.Invoice, per="document", split_by="/number"))

    corrections = folder / "corrections.jsonl"
    lines = filter(None, map(settle, records))
    corrections.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    records = list(ce_core.apply_corrections(records, corrections))

    for record in records:
        invoice = record.parsed
        summary = f"invoice {invoice.number}, total {invoice.total:.2f}" if invoice else "; ".join(record.problems)
        print(f"Pages {record.pages[0] + 1} to {record.pages[-1] + 1}: {record.status}, {summary}")
    print(*ce_core.export_results(records, folder, format="csv"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pile", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--text", action="store_const", const="text", default="image", dest="sees")
    main(**vars(parser.parse_args()))
