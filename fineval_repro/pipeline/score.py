"""Stage `score`: score every stored answer against its key. It calls no target, but may ask a grader."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, islice, repeat
from operator import not_
from pathlib import Path

from fineval_repro import versions
from fineval_repro.analysis.measures import MEASURES
from fineval_repro.cores import map_in_processes
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.files import write_file
from fineval_repro.format.base import Address, GivenSettings, Record
from fineval_repro.format.calls import (
    ANSWERS,
    CAPTURES,
    EXCHANGES,
    QUESTIONS,
    ROSTER,
    SYSTEM_DETAILS,
    SYSTEMS,
    Answer,
    CallId,
    Query,
    Roster,
    SystemFacts,
)
from fineval_repro.format.hashing import keyed_hash, opening_line, sha256
from fineval_repro.format.keys import KEYS, Key
from fineval_repro.format.scores import (
    ERROR_SIZES,
    IMPORTED,
    OWN_MEASURES,
    REASONS,
    REVISIONS,
    SCORE_SETTINGS,
    SCORES,
    TREC_QRELS,
    TREC_RUN,
    Imported,
    OwnMeasure,
    Revision,
)
from fineval_repro.graders import functions
from fineval_repro.graders.imported import measures_of, scores_in
from fineval_repro.graders.retrieval import qrels_lines, run_lines
from fineval_repro.graders.scoring import as_measurable, score_call
from fineval_repro.messages import counted, track
from fineval_repro.pipeline.project import RUN_AGAIN, Project
from fineval_repro.store import Store
from fineval_repro.store.calls import query_addresses
from fineval_repro.store.results import StageResult
from fineval_repro.store.runs import StoredRun
from fineval_repro.store.scorings import FirstScorings, Scoring, short_hash

_CALLS_PER_BATCH = 100
_BATCHES_TO_REPAY_A_PROCESS = 3

# A call with the lines of its question, key and answer.
_Call = tuple[CallId, bytes, bytes, bytes]
_Values = dict[str, float] | None

_MADE_WITH = "score/made-with"


def main(project: Project) -> None:
    keys, run, k = project.result("keys"), project.result("run"), project.settings.score.k
    _check_they_belong_together(keys, run)
    [roster], secret = run.rows(ROSTER), project.stored.secret
    salt = keyed_hash(secret, f"trec {keys.digest} {run.digest}".encode())[:32]
    systems = {system.target: system for system in run.rows(SYSTEMS)}
    scorer = _Scorer(project.store, keys.input("normalize").folder, k, secret, salt, systems)
    own, values = _own_measures(project, run)
    imported, sources, values = _with_imported(project, run, values)
    calls = zip(_calls(roster, keys, run), values, strict=False)
    batches, count = (
        iter(lambda: list(islice(calls, _CALLS_PER_BATCH)), []),
        -(-roster.size // _CALLS_PER_BATCH),
    )
    scored = map_in_processes(scorer.score, batches, count // _BATCHES_TO_REPAY_A_PROCESS)
    with project.writing("score") as out:
        out.declare(SCORES, REASONS, ERROR_SIZES)
        scorings: list[tuple[str, Scoring]] = []
        for files, more in track(scored, "Scoring", count):
            scorings += more
            for name, data in files.items():
                out.stream(name).write(data)
        for measure in (*own, *imported):
            out.add(OWN_MEASURES, measure)
        for source in sources:
            out.add(IMPORTED, source)
        for revision in _revisions(project, run, scorings):
            out.add(REVISIONS, revision)
        given = project.settings.score.model_dump(mode="json", exclude_defaults=True)
        out.add_private(SCORE_SETTINGS, ("settings",), GivenSettings(settings=given))
        result = out.commit([keys, run], settings={"k": k}, versions={"scorer": versions.SCORER})
    project.tell(f"score: {counted(roster.size, 'call')}")
    is_graded = _ask_grader(project, result)
    if not project.is_draft:
        project.stored.add_score(result)
        if is_graded and (own or project.grader):
            write_file(project.work(_MADE_WITH), _made_with(project))
    project.set_result(result)


def _revisions(project: Project, run: StageResult, scorings: list[tuple[str, Scoring]]) -> Iterator[Revision]:
    """`scorings` has each call's query too. A trial is recorded as well, since it shows the scores."""
    [roster], details = (
        run.rows(ROSTER),
        run.by_case(SYSTEM_DETAILS) if SYSTEM_DETAILS.name in run.manifest.files else {},
    )
    per_case = len(roster.targets) * roster.repeats
    queries = query_addresses(
        {case: scorings[n * per_case][0].encode() for n, case in enumerate(roster.cases)}
    )
    recorded = {target.name for target in project.settings.targets if target.kind == "recorded"}
    by_target: dict[str, dict[str, Scoring]] = defaultdict(dict)
    for call, (_, scoring) in zip(roster.calls(), scorings, strict=True):
        # A recorded answer belongs to its case's ID, however the question is worded.
        case = sha256(call.case_id.encode())[:16] if call.target in recorded else queries[call.case_id][16:]
        by_target[call.target][f"{case}.{call.repeat}"] = scoring
    for target, made_of in details.items():
        if made_of.calls:
            first = FirstScorings(project.stored, made_of.calls)
            first.add(by_target[target])
            if not project.is_draft and (revision := first.revision(target, by_target[target])):
                yield revision


def is_current(project: Project) -> bool:
    """Whether the last score had the grader and the functions as they are now, and the grader finished."""
    path = project.work(_MADE_WITH)
    if not (path.is_file() and project.has_result("normalize")) or project.asking.retry_failed:
        return False
    return path.read_bytes() == _made_with(project)


def _made_with(project: Project) -> bytes:
    chosen = project.settings.score.functions.items()
    generations = (
        functions.system_of(name, each.function, project.context).current() for name, each in chosen
    )
    used = [project.grader and project.grader.model.system, *(each and each.name for each in generations)]
    return keyed_hash(project.stored.secret, repr(used).encode()).encode()


def _ask_grader(project: Project, score: StageResult) -> bool:
    if (grader := project.grader) is None:
        return True
    prompts = (prompt for _, prompt in grader.prompts(StoredRun.behind(score)))
    budget = f"{project.stored.id} {score.digest}"
    return grader.ask(prompts, project.settings.run, budget, retry_failed=project.asking.retry_failed)


def _own_measures(project: Project, run: StageResult) -> tuple[list[OwnMeasure], Iterator[_Values]]:
    """Those that `score.functions` names, and their values call by call."""
    chosen, context = project.settings.score.functions, project.context
    if not chosen:
        return [], repeat(None)
    measures, columns = [], []
    failed = [capture.error is not None for capture in run.rows(CAPTURES)]
    for name, settings in chosen.items():
        answered = compress(_calls(next(run.rows(ROSTER)), project.result("keys"), run), map(not_, failed))
        arguments = (functions.arguments_of(call.case_id, *_opened(*lines)) for call, *lines in answered)
        if name in context.measures:
            found, code = functions.apply(context.measures[name], arguments), None
        else:
            system = functions.system_of(name, settings.function, context)
            found = list(functions.measure(system, context, arguments))
            read = (use for use in system.generation.uses.items() if use[0].startswith("file:"))
            code = keyed_hash(context.secret, repr([settings.function, *sorted(read)]).encode())
        unit, rest = functions.unit_of(found), iter(found)
        measures.append(
            OwnMeasure(name=name, by="function", unit=unit, better=settings.better, code_hmac=code)
        )
        # A failed call is a miss. For a plain number no value says that, so it is left out.
        columns.append(
            [(None if unit == "number" else 0) if has_failed else next(rest) for has_failed in failed]
        )
    rows = (zip(chosen, row, strict=True) for row in zip(*columns, strict=True))
    return measures, ({name: float(value) for name, value in row if value is not None} for row in rows)


def _with_imported(
    project: Project, run: StageResult, values: Iterator[_Values]
) -> tuple[list[OwnMeasure], list[Imported], Iterator[_Values]]:
    """Adds the scores of the targets that `score.imported` names to `values`."""
    [roster], given = run.rows(ROSTER), project.settings.score.imported
    if not (chosen := {target: given[target] for target in roster.targets if target in given}):
        return [], [], values
    rows, changed = [], Counter[str]()
    calls = _calls(roster, project.result("keys"), run)
    for (call, *lines), line in zip(calls, run.lines(EXCHANGES.name), strict=True):
        query, key, answer = _opened(*lines)
        responses = EXCHANGES.open(line).value.responses if call.target in chosen else ()
        scores = scores_in(responses[-1], query, key) if responses else {}
        changed[call.target] += scores is None
        rows.append((call.target, scores or {}, answer.error is not None))
    measures = measures_of(rows, chosen, [*MEASURES, *project.settings.score.functions])
    sources = [
        Imported(target=name, keys_changed=changed[name], **each.model_dump(exclude={"lower_is_better"}))
        for name, each in chosen.items()
    ]
    return measures, sources, ((own or {}) | row[1] for row, own in zip(rows, values, strict=False))


def _opened(question: bytes, key: bytes, answer: bytes) -> tuple[Query, Key, Answer]:
    return QUESTIONS.open(question).value, KEYS.open(key).value, ANSWERS.open(answer).value


@dataclass(frozen=True)
class _Scorer:
    """Small, since it goes to another process with each batch."""

    store: Store
    normalized: Path
    k: int
    secret: bytes
    trec_salt: str
    systems: dict[str, SystemFacts]

    def score(
        self, batch: list[tuple[_Call, _Values]]
    ) -> tuple[dict[str, bytearray], list[tuple[str, Scoring]]]:
        """What to append to each file, and each call's query with how it was scored."""
        scorings = []
        corpus = _corpus(self.store, self.normalized)
        files: dict[str, bytearray] = defaultdict(bytearray)
        for (call_id, question, key, answer), values in batch:
            opened = _opened(question, key, answer)
            scored = as_measurable(score_call(call_id, *opened, corpus, self.k), self.systems[call_id.target])
            score = scored.score.model_copy(update={"values": values}) if values else scored.score
            files[SCORES.name] += score.as_line() + b"\n"
            scorings.append((short_hash(opened[0]), Scoring.of(opened[1], score)))
            files[REASONS.name] += self._private(("reason", *call_id), scored.reason)
            if scored.error_size:
                files[ERROR_SIZES.name] += self._private(("error_size", *call_id), scored.error_size)
            if scored.ranking:
                files[TREC_QRELS] += qrels_lines(call_id, scored.ranking, self.trec_salt)
                files[TREC_RUN] += run_lines(call_id, scored.ranking, self.trec_salt)
        return files, scorings

    def _private(self, address: Address, value: Record) -> bytes:
        return opening_line(address, value, self.secret) + b"\n"


@lru_cache(maxsize=1)
def _corpus(store: Store, normalized: Path) -> Corpus:
    return Corpus.of(StageResult.at(store, normalized))


def _check_they_belong_together(keys: StageResult, run: StageResult) -> None:
    made_on = run.input("ingest").manifest.inputs | run.manifest.inputs
    if any(made_on[stage] != digest for stage, digest in keys.manifest.inputs.items()):
        raise InputError("The questions or documents have changed since the last run.", hint=RUN_AGAIN)


def _calls(roster: Roster, keys: StageResult, run: StageResult) -> Iterator[_Call]:
    """All three files are in suite order, so only a few cases are held at a time."""
    answers = zip(roster.calls(), run.lines(ANSWERS.name), strict=True)
    cases = zip(keys.input("queries").lines(QUESTIONS.name), keys.lines(KEYS.name), strict=True)
    per_case = len(roster.targets) * roster.repeats
    return ((call_id, *case, answer) for case in cases for call_id, answer in islice(answers, per_case))
