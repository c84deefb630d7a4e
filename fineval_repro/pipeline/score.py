"""Stage `score`: score every stored answer against its key. It calls no target."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from fineval_repro import versions
from fineval_repro.cores import map_in_processes
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.format.base import Address, Record
from fineval_repro.format.calls import ANSWERS, QUESTIONS, ROSTER, SYSTEMS, CallId, Roster, SystemFacts
from fineval_repro.format.hashing import keyed_hash, opening_line
from fineval_repro.format.keys import KEYS
from fineval_repro.format.scores import ERROR_SIZES, REASONS, SCORES, TREC_QRELS, TREC_RUN
from fineval_repro.graders.retrieval import qrels_lines, run_lines
from fineval_repro.graders.scoring import as_measurable, score_call
from fineval_repro.messages import counted, track
from fineval_repro.pipeline.project import RUN_AGAIN, Project
from fineval_repro.store import Store
from fineval_repro.store.results import StageResult

_CALLS_PER_BATCH = 100
_BATCHES_TO_REPAY_A_PROCESS = 3

# A call with the lines of its question, key and answer.
_Call = tuple[CallId, bytes, bytes, bytes]


def main(project: Project) -> None:
    keys, run, k = project.result("keys"), project.result("run"), project.settings.score.k
    _check_they_belong_together(keys, run)
    [roster], secret = run.rows(ROSTER), project.stored.secret
    salt = keyed_hash(secret, f"trec {keys.digest} {run.digest}".encode())[:32]
    systems = {system.target: system for system in run.rows(SYSTEMS)}
    scorer = _Scorer(project.store, keys.input("normalize").folder, k, secret, salt, systems)
    count = -(-roster.size // _CALLS_PER_BATCH)
    scored = map_in_processes(scorer.score, _batches(roster, keys, run), count // _BATCHES_TO_REPAY_A_PROCESS)
    with project.writing("score") as out:
        out.declare(SCORES, REASONS, ERROR_SIZES)
        for files in track(scored, "Scoring", count):
            for name, data in files.items():
                out.stream(name).write(data)
        result = out.commit([keys, run], settings={"k": k}, versions={"scorer": versions.SCORER})
    if not project.is_draft:
        project.stored.add_score(result)
    project.set_result(result)
    project.tell(f"score: {counted(roster.size, 'call')}")


@dataclass(frozen=True)
class _Scorer:
    """Small, since it goes to another process with each batch."""

    store: Store
    normalized: Path
    k: int
    secret: bytes
    trec_salt: str
    systems: dict[str, SystemFacts]

    def score(self, batch: list[_Call]) -> dict[str, bytearray]:
        """What to append to each file."""
        corpus = _corpus(self.store, self.normalized)
        files: dict[str, bytearray] = defaultdict(bytearray)
        for call_id, question, key, answer in batch:
            opened = QUESTIONS.open(question).value, KEYS.open(key).value, ANSWERS.open(answer).value
            scored = as_measurable(score_call(call_id, *opened, corpus, self.k), self.systems[call_id.target])
            files[SCORES.name] += scored.score.as_line() + b"\n"
            files[REASONS.name] += self._private(("reason", *call_id), scored.reason)
            if scored.error_size:
                files[ERROR_SIZES.name] += self._private(("error_size", *call_id), scored.error_size)
            if scored.ranking:
                files[TREC_QRELS] += qrels_lines(call_id, scored.ranking, self.trec_salt)
                files[TREC_RUN] += run_lines(call_id, scored.ranking, self.trec_salt)
        return files

    def _private(self, address: Address, value: Record) -> bytes:
        return opening_line(address, value, self.secret) + b"\n"


@lru_cache(maxsize=1)
def _corpus(store: Store, normalized: Path) -> Corpus:
    return Corpus.of(StageResult.at(store, normalized))


def _check_they_belong_together(keys: StageResult, run: StageResult) -> None:
    made_on = run.input("ingest").manifest.inputs | run.manifest.inputs
    if any(made_on[stage] != digest for stage, digest in keys.manifest.inputs.items()):
        raise InputError("The questions or documents have changed since the last run.", hint=RUN_AGAIN)


def _batches(roster: Roster, keys: StageResult, run: StageResult) -> Iterator[list[_Call]]:
    """All three files are in suite order, so only a few cases are held at a time."""
    answers = zip(roster.calls(), run.lines(ANSWERS.name), strict=True)
    cases = zip(keys.input("queries").lines(QUESTIONS.name), keys.lines(KEYS.name), strict=True)
    per_case = len(roster.targets) * roster.repeats
    calls = ((call_id, *case, answer) for case in cases for call_id, answer in islice(answers, per_case))
    while batch := list(islice(calls, _CALLS_PER_BATCH)):
        yield batch
