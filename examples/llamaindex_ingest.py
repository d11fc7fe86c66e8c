"""Keep Chroma up to date with a folder of scans, in LlamaIndex, and ask it a question.

Needs:  pip install ".[local,llamaindex]" llama-index-embeddings-huggingface llama-index-vector-stores-chroma
Usage:  python examples/llamaindex_ingest.py examples/ chroma/ "What is the total due?"

A second run embeds only what changed, and a scan that can't be read keeps its chunks.
"""

import sys

import chromadb
from llama_index.core import VectorStoreIndex
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.vector_stores.chroma import ChromaVectorStore

from ce_llamaindex import ConsensusOCRReader, ReliabilityReranker, ReliabilitySplitter, update_index


def main(scans: str, folder: str, question: str | None = None) -> None:
    embed_model = HuggingFaceEmbedding(model_name="sentence-transformers/all-MiniLM-L6-v2")
    store = ChromaVectorStore(chromadb.PersistentClient(folder).get_or_create_collection("scans"))
    splitter = TokenTextSplitter(chunk_size=18, chunk_overlap=0, separator="\n")  # tiny, to suit the sample
    steps = [ReliabilitySplitter(splitter), embed_model]

    pages = ConsensusOCRReader().pipeline.read_many([scans])  # lazy, so memory stays flat however many there are
    print(update_index(pages, steps, store, ledger=f"{folder}/ledger.db", root=scans))

    if question:
        hits = (
            VectorStoreIndex.from_vector_store(store, embed_model).as_retriever(similarity_top_k=8).retrieve(question)
        )
        for hit in ReliabilityReranker(top_n=2).postprocess_nodes(hits):
            print(f"{hit.metadata['source']}, page {hit.metadata['page_label']}: {hit.text!r}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
