"""Stream scans into Chroma with LangChain, leaving out the chunks that were badly read.

Needs:  pip install ".[local,langchain]" langchain-chroma langchain-text-splitters
Usage:  python examples/langchain_ingest.py examples/scan.pdf chroma/

The first argument may be a folder. A second run replaces what the first one stored.
"""

import sys
from itertools import chain, islice

from langchain_chroma import Chroma
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_text_splitters import RecursiveCharacterTextSplitter

from ce_langchain import ConsensusOCR, ReliabilityFilter, ReliabilitySplitter

BATCH = 64


def main(scans: str, folder: str) -> None:
    embeddings = DeterministicFakeEmbedding(size=64)  # needs no key and means nothing: put your model here
    store = Chroma("scans", embeddings, persist_directory=folder)
    ingest = (
        ConsensusOCR()
        | ReliabilitySplitter(
            RecursiveCharacterTextSplitter(chunk_size=60, chunk_overlap=0)
        )  # tiny, to suit the sample
        | ReliabilityFilter()
    )

    # Pages are read as their chunks are asked for, so memory stays flat however many there are.
    chunks = chain.from_iterable(ingest.stream(scans))
    while batch := list(islice(chunks, BATCH)):
        store.add_documents(batch)
        for chunk in batch:
            print(f"page {chunk.metadata['page_label']}  {chunk.metadata['ce_confidence']:.2f}  {chunk.page_content!r}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
