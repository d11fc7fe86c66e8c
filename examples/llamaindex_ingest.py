"""Put scans into Chroma with LlamaIndex, leaving out the chunks that were badly read.

Needs:  pip install ".[local,llamaindex]" llama-index-vector-stores-chroma
Usage:  python examples/llamaindex_ingest.py examples/scan.pdf chroma/

The first argument may be a folder. A second run adds no duplicates.
"""

import sys

import chromadb
from llama_index.core import MockEmbedding
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.vector_stores.chroma import ChromaVectorStore

from ce_llamaindex import ConsensusOCRReader, ReliabilityFilter, ReliabilitySplitter


def main(scans: str, folder: str) -> None:
    embed_model = MockEmbedding(embed_dim=64)  # needs no key and means nothing: put your model here
    store = ChromaVectorStore(chromadb.PersistentClient(folder).get_or_create_collection("scans"))
    splitter = TokenTextSplitter(chunk_size=18, chunk_overlap=0, separator="\n")  # tiny, to suit the sample
    pipeline = IngestionPipeline(
        transformations=[ReliabilitySplitter(splitter), ReliabilityFilter(), embed_model], vector_store=store
    )

    for node in pipeline.run(documents=ConsensusOCRReader().load_data(scans)):
        print(f"page {node.metadata['page_label']}  {node.metadata['ce_confidence']:.2f}  {node.get_content()!r}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
