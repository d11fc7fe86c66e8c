"""Ask a question of a scan, and see the passage that answers it marked on its page.

Needs:  pip install ".[local,langchain]" langchain-text-splitters
Usage:  python examples/cite.py examples/scan.pdf "What is the total due?" answer.png
"""

import re
import sys

from langchain_text_splitters import RecursiveCharacterTextSplitter

import ce_core
from ce_langchain import ConsensusOCR, ReliabilitySplitter


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower())) - {"the", "what", "when", "which", "who"}


def main(scan: str, question: str, picture: str) -> None:
    # The local panel knows where its words are. For vision models: ConsensusOCR(models=[...], locate=True).
    splitter = ReliabilitySplitter(RecursiveCharacterTextSplitter(chunk_size=150, chunk_overlap=0))
    chunks = (ConsensusOCR() | splitter).invoke(scan)

    # Shared words stand in for your retriever: any store gives the metadata back.
    best = max(chunks, key=lambda chunk: len(words(chunk.page_content) & words(question)))
    print(f"Page {best.metadata['page_label']}: {best.page_content!r}")
    ce_core.highlight(best.metadata).save(picture)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
