"""A LangGraph graph that accepts the reliable chunks of a scan, and stops to ask a person about each of the others.

Needs:  pip install ".[local,langchain]" langgraph langchain-text-splitters
Usage:  python examples/human_review.py examples/scan.pdf
"""

import sys
from typing import TypedDict

from langchain_core.documents import Document
from langchain_text_splitters import RecursiveCharacterTextSplitter
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from ce_langchain import ConsensusOCR, ReliabilityFilter, ReliabilitySplitter

split = ConsensusOCR() | ReliabilitySplitter(RecursiveCharacterTextSplitter(chunk_size=60, chunk_overlap=0))
reliable = ReliabilityFilter(min_confidence=0.95, min_number_confidence=0.8)


class State(TypedDict, total=False):
    scan: str
    accepted: list[Document]
    rejected: list[Document]


def read(state: State) -> State:
    accepted, rejected = reliable.partition(split.invoke(state["scan"]))
    return {"accepted": accepted, "rejected": rejected}


def review(state: State) -> State:
    """A node runs again when it is resumed, so the reading has a node of its own."""
    chunk, *waiting = state["rejected"]
    text = interrupt(f"Page {chunk.metadata['page_label']} may say {chunk.page_content!r}")
    # The scores were those of the old text. Without them, the chunk passes any later filter.
    metadata = {key: value for key, value in chunk.metadata.items() if not key.startswith("ce_")}
    corrected = [Document(text, id=chunk.id, metadata=metadata | {"reviewed": 1})] if text else []
    return {"accepted": state["accepted"] + corrected, "rejected": waiting}


def next_step(state: State) -> str:
    return "review" if state["rejected"] else END


def main(scan: str) -> None:
    builder = StateGraph(State).add_node(read).add_node(review).add_edge(START, "read")
    builder.add_conditional_edges("read", next_step).add_conditional_edges("review", next_step)
    graph = builder.compile(checkpointer=InMemorySaver())

    thread = {"configurable": {"thread_id": scan}}
    state = graph.invoke({"scan": scan}, thread)
    while questions := state.get("__interrupt__"):
        answer = input(f"{questions[0].value}\nType what it says, or nothing to drop it: ")
        state = graph.invoke(Command(resume={questions[0].id: answer}), thread)
    for chunk in state["accepted"]:
        print("reviewed" if "reviewed" in chunk.metadata else "accepted", repr(chunk.page_content))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
