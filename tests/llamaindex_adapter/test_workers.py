"""`num_workers` starts fresh interpreters, so these few tests cover every component at once."""

from importlib.resources import files

from llama_index.core import SimpleDirectoryReader
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import ImageDocument

from ce_llamaindex import ConsensusOCRReader, ConsensusOCRTransform, ReliabilityFilter, ReliabilitySplitter
from tests.support.fakes import inked_page
from tests.support.indexing import CLEAN


def images_in(folder):
    paths = [str(folder / f"{name}.png") for name in "ab"]
    for path in paths:
        inked_page().save(path)
    return paths


def test_the_reader_in_two_processes(tmp_path, llm):
    reader = ConsensusOCRReader([llm("a", CLEAN), llm("b", CLEAN)])
    directory = SimpleDirectoryReader(input_files=images_in(tmp_path), file_extractor={".png": reader})
    alone = directory.load_data()
    assert len(alone) == 2 and directory.load_data(num_workers=2) == alone


def test_an_ingestion_pipeline_in_two_processes(tmp_path, llm, monkeypatch):
    # Unpickling a `SentenceSplitter` would download its tokenizer, and where that fails the pool waits for good.
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(files("llama_index.core") / "_static" / "tiktoken_cache"))
    ocr = ConsensusOCRTransform([llm("a", CLEAN), llm("b", CLEAN)])
    steps = [ocr, ReliabilitySplitter(SentenceSplitter(chunk_size=8, chunk_overlap=0)), ReliabilityFilter()]
    documents = [ImageDocument(image_path=path) for path in images_in(tmp_path)]
    parallel, alone = (IngestionPipeline(transformations=steps).run(documents=documents, num_workers=n) for n in (2, 1))
    assert len(alone) == 4 and parallel == alone
