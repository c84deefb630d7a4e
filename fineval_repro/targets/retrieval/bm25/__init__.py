"""The `bm25` baseline: passages are cut at ingest; a question is read, ranked against them, and answered."""

from fineval_repro.targets.retrieval.bm25.passages import passages
from fineval_repro.targets.retrieval.bm25.ranking import Bm25

__all__ = ["Bm25", "passages"]
