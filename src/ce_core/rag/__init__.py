"""What both framework adapters share."""

from ce_core.model.errors import needs_extra
from ce_core.pages.source import Source
from ce_core.pipeline.rendering import OnError
from ce_core.rag.chunks import chunk_changes, for_splitting, lost_id
from ce_core.rag.documents import DocumentBuilder, Mode, OnFailure, ScoredDocument, check_choice
from ce_core.rag.indexing import IndexChanges, IndexOptions, update_store
from ce_core.rag.ingestion import AdapterOptions, Ingestion, OnPage, Request, Sources
from ce_core.rag.metadata import FOR_THE_SPLITTER, PREFIX, is_scored, known, stable_id, updated
from ce_core.rag.rules import MIN_CONFIDENCE, Action, RuleFields, RuleOptions, Rules, flag_changes
from ce_core.rag.sources import Root

__all__ = [
    "FOR_THE_SPLITTER",
    "MIN_CONFIDENCE",
    "PREFIX",
    "Action",
    "AdapterOptions",
    "DocumentBuilder",
    "IndexChanges",
    "IndexOptions",
    "Ingestion",
    "Mode",
    "OnError",
    "OnFailure",
    "OnPage",
    "Request",
    "Root",
    "RuleFields",
    "RuleOptions",
    "Rules",
    "ScoredDocument",
    "Source",
    "Sources",
    "check_choice",
    "chunk_changes",
    "flag_changes",
    "for_splitting",
    "is_scored",
    "known",
    "lost_id",
    "needs_extra",
    "stable_id",
    "update_store",
    "updated",
]
