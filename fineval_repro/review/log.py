"""The log of every grade that people have given to a run."""

from pathlib import Path

from fineval_repro.archive.store import Store


def grades_log(store: Store, run_digest: str) -> Path:
    return store.root / "journals" / "grades" / run_digest / "grades.jsonl"
