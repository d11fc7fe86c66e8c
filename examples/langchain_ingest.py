"""Keep Chroma up to date with a folder of scans, in LangChain, leaving out the chunks that were badly read.

Needs:  pip install ".[local,langchain]" langchain-chroma langchain-text-splitters
Usage:  python examples/langchain_ingest.py examples/ chroma/

A second run embeds only what changed, and a scan that can't be read keeps its chunks.
"""

import sys

from langchain_chroma import Chroma
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_text_splitters import RecursiveCharacterTextSplitter

from ce_langchain import ConsensusOCR, ReliabilityFilter, ReliabilitySplitter, update_index


def main(scans: str, folder: str) -> None:
    embeddings = DeterministicFakeEmbedding(size=64)  # needs no key and means nothing: put your model here
    store = Chroma("scans", embeddings, persist_directory=folder)
    splitter = RecursiveCharacterTextSplitter(chunk_size=60, chunk_overlap=0)  # tiny, to suit the sample
    steps = ReliabilitySplitter(splitter) | ReliabilityFilter()

    pages = ConsensusOCR().pipeline.read_many([scans])  # lazy, so memory stays flat however many there are
    print(update_index(pages, steps, store, ledger=f"{folder}/ledger.db", root=scans))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
