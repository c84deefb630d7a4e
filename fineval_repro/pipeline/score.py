"""Stage `score`: score every stored answer against its key. It calls no target, but may ask a grader."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice, repeat, zip_longest
from operator import not_

from fineval_repro import versions
from fineval_repro.analysis.measures import MEASURES
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.files import write_file
from fineval_repro.format.base import GivenSettings
from fineval_repro.format.calls import (
    ANSWERS,
    CAPTURES,
    EXCHANGES,
    QUESTIONS,
    SYSTEM_DETAILS,
    Answer,
    CallId,
    Query,
)
from fineval_repro.format.hashing import keyed_hash, sha256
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
from fineval_repro.messages import counted
from fineval_repro.pipeline.project import RUN_AGAIN, Project
from fineval_repro.store.calls import query_addresses
from fineval_repro.store.results import Batch, StageResult
from fineval_repro.store.runs import StoredRun
from fineval_repro.store.scorings import FirstScorings, Scoring, short_hash

_Values = dict[str, float] | None

_MADE_WITH = "score/made-with"


def main(project: Project) -> None:
    keys, run, k = project.result("keys"), project.result("run"), project.settings.score.k
    _check_they_belong_together(keys, run)
    stored = StoredRun({"queries": keys.input("queries"), "keys": keys, "run": run})
    roster, secret = stored.roster, project.stored.secret
    own, values = _own_measures(project, stored)
    imported, sources, values = _with_imported(project, stored, values)
    salt = keyed_hash(secret, f"trec {keys.digest} {run.digest}".encode())[:32]
    scorer = _Scorer(stored, Corpus.of(keys.input("normalize")), values, k, secret, salt)
    with project.writing("score") as out:
        out.declare(SCORES, REASONS, ERROR_SIZES)
        scorings: list[tuple[str, Scoring]] = []
        for batch, more in stored.over_cases(scorer.score, QUESTIONS, KEYS, ANSWERS, doing="Scoring"):
            out.add_batch(batch)
            scorings += more
        for measure in (*own, *imported):
            out.add(OWN_MEASURES, measure)
        for source in sources:
            out.add(IMPORTED, source)
        for revision in _revisions(project, stored, scorings):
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


def _revisions(project: Project, run: StoredRun, scorings: list[tuple[str, Scoring]]) -> Iterator[Revision]:
    """`scorings` has each call's query too. A trial is recorded as well, since it shows the scores."""
    roster, details = run.roster, run.by_case(SYSTEM_DETAILS)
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


def _own_measures(project: Project, run: StoredRun) -> tuple[list[OwnMeasure], list[_Values]]:
    """Those that `score.functions` names, and their values call by call."""
    chosen, context = project.settings.score.functions, project.context
    if not chosen:
        return [], []
    measures, columns = [], []
    failed = [capture.error is not None for capture in run.rows(CAPTURES)]
    for name, settings in chosen.items():
        answered = compress(_calls(run), map(not_, failed))
        arguments = (
            functions.arguments_of(call.case_id, query, key, answer) for call, query, key, answer in answered
        )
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
    return measures, [{name: float(value) for name, value in row if value is not None} for row in rows]


def _with_imported(
    project: Project, run: StoredRun, values: list[_Values]
) -> tuple[list[OwnMeasure], list[Imported], list[_Values]]:
    """Adds the scores of the targets that `score.imported` names to `values`."""
    roster, given = run.roster, project.settings.score.imported
    if not (chosen := {target: given[target] for target in roster.targets if target in given}):
        return [], [], values
    rows, changed = [], Counter[str]()
    for (call, query, key, answer), line in zip(_calls(run), run.lines(EXCHANGES), strict=True):
        responses = EXCHANGES.open(line).value.responses if call.target in chosen else ()
        scores = scores_in(responses[-1], query, key) if responses else {}
        changed[call.target] += scores is None
        rows.append((call.target, scores or {}, answer.error is not None))
    measures = measures_of(rows, chosen, [*MEASURES, *project.settings.score.functions])
    sources = [
        Imported(target=name, keys_changed=changed[name], **each.model_dump(exclude={"lower_is_better"}))
        for name, each in chosen.items()
    ]
    return measures, sources, [(own or {}) | row[1] for row, own in zip_longest(rows, values)]


@dataclass(frozen=True)
class _Scorer:
    run: StoredRun
    corpus: Corpus
    values: Sequence[_Values]
    """Of the run's own measures, call by call. Empty if it has none."""
    k: int
    secret: bytes
    trec_salt: str

    def score(self, cases: range) -> tuple[Batch, list[tuple[str, Scoring]]]:
        """The cases' lines, and each call's query with how it was scored."""
        out, scorings = Batch(self.secret), []
        own = chain(self.values[self.run.roster.rows_of(cases)], repeat(None))
        for (call_id, query, key, answer), values in zip(_calls(self.run, cases), own, strict=False):
            scored = score_call(call_id, query, key, answer, self.corpus, self.k)
            scored = as_measurable(scored, self.run.systems[call_id.target])
            score = scored.score.model_copy(update={"values": values}) if values else scored.score
            out.add(SCORES, score)
            scorings.append((short_hash(query), Scoring.of(key, score)))
            out.add_private(REASONS, ("reason", *call_id), scored.reason)
            if scored.error_size:
                out.add_private(ERROR_SIZES, ("error_size", *call_id), scored.error_size)
            if scored.ranking:
                out.stream(TREC_QRELS).write(qrels_lines(call_id, scored.ranking, self.trec_salt))
                out.stream(TREC_RUN).write(run_lines(call_id, scored.ranking, self.trec_salt))
        return out, scorings


def _check_they_belong_together(keys: StageResult, run: StageResult) -> None:
    made_on = run.input("ingest").manifest.inputs | run.manifest.inputs
    if any(made_on[stage] != digest for stage, digest in keys.manifest.inputs.items()):
        raise InputError("The questions or documents have changed since the last run.", hint=RUN_AGAIN)


def _calls(run: StoredRun, cases: range | None = None) -> Iterator[tuple[CallId, Query, Key, Answer]]:
    """Those of the cases at these places, or else of all."""
    roster, questions, keys, answers = run.roster, run.lines(QUESTIONS), run.lines(KEYS), run.lines(ANSWERS)
    if cases:
        places = slice(cases.start, cases.stop)
        questions, keys, answers = questions[places], keys[places], answers[roster.rows_of(cases)]
    calls = zip(roster.calls(cases), answers, strict=True)
    for question, key in zip(questions, keys, strict=True):
        case = QUESTIONS.open(question).value, KEYS.open(key).value
        for call, answer in islice(calls, len(roster.targets) * roster.repeats):
            yield call, *case, ANSWERS.open(answer).value
