"""Keep Chroma up to date with a folder of scans, in LlamaIndex, leaving out the chunks that were badly read.

Needs:  pip install ".[local,llamaindex]" llama-index-vector-stores-chroma
Usage:  python examples/llamaindex_ingest.py examples/ chroma/

A second run embeds only what changed, and a scan that can't be read keeps its chunks.
"""

import sys

import chromadb
from llama_index.core import MockEmbedding
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.vector_stores.chroma import ChromaVectorStore

from ce_llamaindex import ConsensusOCRReader, ReliabilityFilter, ReliabilitySplitter, update_index


def main(scans: str, folder: str) -> None:
    embed_model = MockEmbedding(embed_dim=64)  # needs no key and means nothing: put your model here
    store = ChromaVectorStore(chromadb.PersistentClient(folder).get_or_create_collection("scans"))
    splitter = TokenTextSplitter(chunk_size=18, chunk_overlap=0, separator="\n")  # tiny, to suit the sample
    steps = [ReliabilitySplitter(splitter), ReliabilityFilter(), embed_model]

    pages = ConsensusOCRReader().pipeline.read_many([scans])  # lazy, so memory stays flat however many there are
    print(update_index(pages, steps, store, ledger=f"{folder}/ledger.db", root=scans))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
