"""Digital PDFs with the default pipeline: how many pages and words need more than their text layer, and the time.

Usage: python -m benchmarks.digital FOLDER
       python -m benchmarks.digital --entries

FOLDER holds PDFs at any depth, each with its reference text beside it as NAME.md. `--entries` times whole processes,
start-up included, on made-up files of 1 and 500 pages, and on a map of 50,000 paths. It needs the `test` group.
"""

import argparse
import io
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections import Counter
from pathlib import Path

import pikepdf

import ce_core
from benchmarks.data import print_table

MCP = """
import asyncio, os, re, sys
from pathlib import Path
from mcp import Client, StdioServerParameters
async def main(path, pages):
    arguments = ["-c", "from ce_core.cli.main import main; main()", "mcp", str(path.parent), "--no-cache"]
    arguments += ["--max-pages", pages]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:
        done, total = 0, 1
        while done < total:  # a call gives only the pages that it could read in time
            reply = await client.call_tool("read", {"path": path.name, "first_page": done + 1})
            parts = [reply.content[0].text]
            while cursor := re.search(r'cursor="(\\w+)"', parts[-1]):
                parts.append((await client.call_tool("more", {"cursor": cursor[1]})).content[0].text)
            assert not reply.is_error, reply
            if read := re.findall(r"\\[page (\\d+) of (\\d+)", "".join(parts)):
                done, total = map(int, read[-1])
asyncio.run(main(Path(sys.argv[1]), "500"))
"""
ENTRIES = {
    "The command": ["-c", "from ce_core.cli.main import main; main()", "read", "--no-cache", "--quiet"],
    "LangChain": ["-c", "import sys, ce_langchain; ce_langchain.ConsensusOCR().invoke(sys.argv[1])"],
    "LlamaIndex": ["-c", "import sys, ce_llamaindex; ce_llamaindex.ConsensusOCRReader().load_data(sys.argv[1])"],
    "MCP": ["-c", MCP],
}


def terms(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def files(folder: Path) -> None:
    pipeline, count, seconds = ce_core.Pipeline(), Counter[str](), 0.0
    for path in sorted(folder.rglob("*.pdf")):
        start = cpu_seconds()
        document = ce_core.assemble(pages := list(pipeline.read(path)))
        seconds += cpu_seconds() - start
        known = set(terms(path.with_suffix(".md").read_text(encoding="utf-8")))
        count.update(pages=len(pages), trusted=sum("text_layer" in page.readings for page in pages))
        count.update(accepted=sum(page.status == "accepted" for page in pages))
        for word in (word for block in document.body for word in block.words if terms(word.text)):
            kind = "doubtful" if word.doubtful else "sure"
            count.update({kind: 1, f"{kind} and unknown": not known.issuperset(terms(word.text))})
    rows = [
        ["Pages", str(count["pages"])],
        ["Taken from their own text", f"{count['trusted'] / count['pages']:.1%}"],
        ["Accepted", f"{count['accepted'] / count['pages']:.1%}"],
        ["Doubtful words", f"{count['doubtful'] / (count['doubtful'] + count['sure']):.1%}"],
        *(
            [f"Of the {kind} words, not in the reference", f"{count[f'{kind} and unknown'] / count[kind]:.1%}"]
            for kind in ("sure", "doubtful")
        ),
        ["CPU time a page", f"{seconds / count['pages']:.2f} s"],
    ]
    print_table(["", "Result"], rows)


def made_up(pages: int, paths: int = 0) -> bytes:
    """Pages of 40 lines, or one of 8 lines above a map."""
    chance, pdf = random.Random(0), pikepdf.new()
    words = terms("The harbour took 1207 tons of timber and grain in 1994 while dues rose by 38 percent at the quay")
    font = pdf.make_indirect(pikepdf.Object.parse(b"<</Type/Font/Subtype/Type1/BaseFont/Times-Roman>>"))
    for _ in range(pages):
        lines = (" ".join(chance.choices(words, k=16)) for _ in range(8 if paths else 40))
        content = "BT /F 11 Tf 16 TL 72 740 Td " + "".join(f"({line}) '" for line in lines) + " ET 0.3 w "
        for _ in range(paths):
            x, y, length = chance.uniform(40, 550), chance.uniform(40, 550), chance.uniform(2, 24)
            across, down = chance.choice([(length, 0), (0, length), (length, length / 2)])
            content += f"{x:.1f} {y:.1f} m {x + across:.1f} {y + down:.1f} l S "
        page = pdf.add_blank_page()
        page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font))
        page.Contents = pdf.make_stream(content.encode())
    pdf.save(file := io.BytesIO())
    return file.getvalue()


def timed(arguments: list[str], path: Path) -> str:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments, str(path)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"failed after {time.perf_counter() - start:.0f} s: {arguments}")
    return f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:.0f} MB"


def entries() -> None:
    with tempfile.TemporaryDirectory() as folder:
        one, long, drawing = (Path(folder, f"{name}.pdf") for name in ("one", "long", "map"))
        for path, data in (one, made_up(1)), (long, made_up(500)), (drawing, made_up(1, 50_000)):
            path.write_bytes(data)
        rows = [[name, timed(arguments, one), timed(arguments, long)] for name, arguments in ENTRIES.items()]
        print_table(["", "1 page", "500 pages"], rows)
        print("The map:", timed(ENTRIES["The command"], drawing))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--entries", action="store_true")
    given = parser.parse_args()
    entries() if given.entries else files(given.folder)
