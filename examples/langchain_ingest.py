"""Keep Chroma up to date with a folder of scans, in LangChain, and ask it a question.

Needs:  pip install ".[local,langchain,semantic]" langchain-chroma langchain-huggingface langchain-text-splitters
Usage:  python examples/langchain_ingest.py examples/ chroma/ "What is the total due?"

A second run embeds only what changed, and a scan that can't be read keeps its chunks.
"""

import sys

from langchain_chroma import Chroma
from langchain_huggingface import HuggingFaceEmbeddings
from langchain_text_splitters import RecursiveCharacterTextSplitter

from ce_langchain import ConsensusOCR, ReliabilityReranker, ReliabilitySplitter, update_index


def main(scans: str, folder: str, question: str | None = None) -> None:
    embeddings = HuggingFaceEmbeddings(model_name="sentence-transformers/all-MiniLM-L6-v2")
    store = Chroma("scans", embeddings, persist_directory=folder)
    splitter = RecursiveCharacterTextSplitter(chunk_size=60, chunk_overlap=0)  # tiny, to suit the sample
    steps = ReliabilitySplitter(splitter)

    pages = ConsensusOCR().pipeline.read_many([scans])  # lazy, so memory stays flat however many there are
    print(update_index(pages, steps, store, ledger=f"{folder}/ledger.db", root=scans))

    if question:
        search = store.as_retriever(search_kwargs={"k": 8}) | ReliabilityReranker(top_n=2)
        for hit in search.invoke(question):
            print(f"{hit.metadata['source']}, page {hit.metadata['page_label']}: {hit.page_content!r}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
