"""Ask a question of a scan, and see the passage that answers it marked on its page.

Needs:  pip install ".[local,langchain,semantic]" langchain-huggingface langchain-text-splitters
Usage:  python examples/cite.py examples/scan.pdf "What is the total due?" answer.png
"""

import sys

from langchain_core.vectorstores import InMemoryVectorStore
from langchain_huggingface import HuggingFaceEmbeddings
from langchain_text_splitters import RecursiveCharacterTextSplitter

import ce_core
from ce_langchain import ConsensusOCR, ReliabilityReranker, ReliabilitySplitter


def main(scan: str, question: str, picture: str) -> None:
    # The local panel knows where its words are. For vision models: ConsensusOCR(models=[...], locate=True).
    splitter = ReliabilitySplitter(RecursiveCharacterTextSplitter(chunk_size=60, chunk_overlap=0))  # to suit the sample
    embeddings = HuggingFaceEmbeddings(model_name="sentence-transformers/all-MiniLM-L6-v2")
    store = InMemoryVectorStore.from_documents((ConsensusOCR() | splitter).invoke(scan), embeddings)

    [best] = (store.as_retriever() | ReliabilityReranker(top_n=1)).invoke(question)
    print(f"Page {best.metadata['page_label']}: {best.page_content!r}")
    ce_core.highlight(best.metadata).save(picture)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
