"""Stage `score`: score every stored answer against its key. It calls no target."""

from collections.abc import Iterator
from itertools import islice

from fineval_repro import versions
from fineval_repro.archive.stage_result import StageResult
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.progress import say, track
from fineval_repro.records.answers import ANSWERS, Answer
from fineval_repro.records.captures import ROSTER, Roster, Slot
from fineval_repro.records.keys import KEYS, Key
from fineval_repro.records.queries import QUESTIONS, Query
from fineval_repro.records.scores import ERROR_SIZES, REASONS, SCORES, TREC_QRELS, TREC_RUN
from fineval_repro.scoring import trec
from fineval_repro.scoring.calls import score_call
from fineval_repro.stages.project import RUN_AGAIN, Project
from fineval_repro.wording import counted


def main(project: Project) -> None:
    keys, run, k = project.result("keys"), project.result("run"), project.settings.score.k
    _check_they_belong_together(keys, run)
    corpus = Corpus.of(keys.input("normalize"))
    roster = run.record(ROSTER)
    total = len(roster.cases) * len(roster.targets) * roster.repeats
    salt = project.store.repeatable_salt(f"trec {keys.digest} {run.digest}".encode())
    with project.writing("score") as out:
        out.declare(SCORES, REASONS, ERROR_SIZES)
        for slot, query, key, answer in track(_calls(roster, keys, run), "Scoring", total):
            scored = score_call(slot, query, key, answer, corpus, k)
            out.add(SCORES, scored.score)
            out.add_private(REASONS, ("reason", *slot), scored.reason)
            if scored.error_size:
                out.add_private(ERROR_SIZES, ("error_size", *slot), scored.error_size)
            if scored.ranking:
                out.stream(TREC_QRELS).write(trec.qrels_lines(slot, scored.ranking, salt))
                out.stream(TREC_RUN).write(trec.run_lines(slot, scored.ranking, salt))
        result = out.commit([keys, run], settings={"k": k}, versions={"scorer": versions.SCORER})
    project.write_receipt(result)
    say(f"score: {counted(total, 'call')}")


def _check_they_belong_together(keys: StageResult, run: StageResult) -> None:
    made_on = run.input("ingest").manifest.inputs | run.manifest.inputs
    if any(made_on[stage] != digest for stage, digest in keys.manifest.inputs.items()):
        raise InputError("The questions or documents have changed since the last run.", hint=RUN_AGAIN)


def _calls(roster: Roster, keys: StageResult, run: StageResult) -> Iterator[tuple[Slot, Query, Key, Answer]]:
    """All three files are in suite order, so only one case is held at a time."""
    answers = zip(roster.slots(), run.openings(ANSWERS), strict=True)
    for question, key in zip(keys.input("queries").openings(QUESTIONS), keys.openings(KEYS), strict=True):
        for slot, answer in islice(answers, len(roster.targets) * roster.repeats):
            yield slot, question.value, key.value, answer.value
