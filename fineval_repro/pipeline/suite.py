"""Stage `suite`: check the suite against the corpus, and split it into queries and keys."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from fineval_repro.corpus.fetching import read_location
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.files import write_file
from fineval_repro.format.calls import (
    QUERIES_FINGERPRINT,
    QUERY_COMMITMENTS,
    QUESTIONS,
    Query,
    QueryCommitment,
    SuiteFingerprint,
)
from fineval_repro.format.keys import (
    CASES,
    KEYS,
    KEYS_FINGERPRINT,
    Case,
    Key,
    is_guessable,
    suite_fingerprint,
)
from fineval_repro.graders.retrieval import texts_of
from fineval_repro.messages import counted, say, some
from fineval_repro.pipeline.project import Project
from fineval_repro.store.results import StageResult
from fineval_repro.suite.coverage import (
    Coverage,
    ageing,
    blind_spots,
    evidence_out_of_scope,
    left_out_note,
    unused,
)
from fineval_repro.suite.reading import Suite, SuiteCase, draft_suite


def main(project: Project) -> None:
    normalized = project.result("normalize")
    corpus = Corpus.of(normalized)
    coverage = Coverage(corpus.documents)
    suite, left_out = checked_suite(project, coverage)
    cases = project.chosen(suite.cases)
    if not project.is_draft:
        for note in (
            *unused(suite.unused_columns),
            *blind_spots(cases),
            *evidence_out_of_scope(cases, coverage),
            *ageing(cases, coverage, datetime.now(UTC).date()),
            *_snippet_notes(cases, corpus),
        ):
            say(f"note: {note}")
    queries = _write_queries(project, cases)
    keys = _write_keys(project, cases, coverage, [normalized, queries], left_out)
    project.set_result(queries)
    project.set_result(keys)
    if not project.is_draft:
        # Constant, so that `ingest` waits for a valid suite and yet no edit to the suite runs it again.
        write_file(project.work("suite-is-valid"), b"valid\n")
        say(f"suite: {counted(len(cases), 'case')}")


def checked_suite(project: Project, coverage: Coverage) -> tuple[Suite, int]:
    """With how many cases `only_covered` left out. Raises if any case has a fault."""
    settings, left_out = project.settings, 0
    name, data = read_location(settings.suite, project.root, project.store)
    suite = draft_suite(data, name, settings.labels, settings.suite.columns, project.stored.id)
    del data
    if settings.sources is None:
        _forget_sources(suite)
    else:
        left_out = _leave_out_uncovered(suite, coverage, project) if settings.suite.only_covered else 0
        suite.problems += [
            f"{case.where}: {line}" for case in suite.cases for line in coverage.problems(case)
        ]
    suite.valid_cases()
    return suite, left_out


def _forget_sources(suite: Suite) -> None:
    """With no documents no citation could be valid, and a figure of 0% would blame the target."""
    nothing = {"evidence": (), "citation_rules": (), "scope": None}
    if any(getattr(case.key, name) for case in suite.cases for name in nothing):
        say("note: there are no documents, so citations are not scored against the suite's sources.")
        suite.cases = [replace(case, key=case.key.model_copy(update=nothing)) for case in suite.cases]


def _leave_out_uncovered(suite: Suite, coverage: Coverage, project: Project) -> int:
    uncovered = [case for case in suite.cases if not coverage.covers(case)]
    if uncovered:
        message = left_out_note(uncovered, len(suite.cases), coverage)
        suite.cases = [case for case in suite.cases if coverage.covers(case)]
        if not suite.cases:
            raise InputError(f"No case of {suite.name} is left: {message}", hint="Add them to the sources.")
        project.tell(f"note: {message}")
    return len(uncovered)


def _snippet_notes(cases: Sequence[SuiteCase], corpus: Corpus) -> Iterator[str]:
    texts = texts_of(corpus)
    total, unfound, elsewhere = 0, [], []
    for case in cases:
        for entry in case.key.evidence:
            if entry.snippet:
                total += 1
                text = texts[entry.document_id]
                if not (spans := text.locate(entry.snippet)):
                    unfound.append(
                        f"\n  - {case.where}, {case.case_id}: {entry.snippet!r:.60} in {entry.document_id}"
                    )
                elif entry.page and not any(entry.page in text.pages_of(span) for span in spans):
                    elsewhere.append(f"{case.case_id} (page {text.pages_of(spans[0])[0]}, not {entry.page})")
    if total:
        lost = f" These are not, and count for no target:{''.join(unfound)}" if unfound else ""
        yield f"{total - len(unfound):,} of {counted(total, 'gold snippet')} found in the documents.{lost}"
    if elsewhere:
        yield f"some snippets stand on another page than source_page: {some(elsewhere)}."


def _write_queries(project: Project, cases: Sequence[SuiteCase]) -> StageResult:
    with project.writing("queries") as out:
        for case in cases:
            opening = out.add_private(QUESTIONS, ("question", case.case_id), case.query)
            out.add(QUERY_COMMITMENTS, QueryCommitment(case_id=case.case_id, question_opening=opening))
        whole = suite_fingerprint((case.case_id, case.query) for case in cases)
        out.write(QUERIES_FINGERPRINT, _unless_guessable(whole, (case.query for case in cases)))
        return out.commit()


def _write_keys(
    project: Project, cases: Sequence[SuiteCase], coverage: Coverage, inputs: list[StageResult], left_out: int
) -> StageResult:
    with project.writing("keys") as out:
        for case in cases:
            public = Case(
                case_id=case.case_id,
                labels=case.labels,
                grades_answers=case.key.grades_answers,
                newer_documents=coverage.newer(case.query.companies, case.query.as_of),
                key_opening=out.add_private(KEYS, ("key", case.case_id), case.key),
            )
            out.add(CASES, public)
        whole = suite_fingerprint((case.case_id, case.query, case.key) for case in cases)
        out.write(KEYS_FINGERPRINT, _unless_guessable(whole, (case.key for case in cases)))
        return out.commit(inputs, settings={"cases_left_out": left_out})


def _unless_guessable(whole: SuiteFingerprint, records: Iterable[Query | Key]) -> SuiteFingerprint:
    return whole.model_copy(update={"sha256": None}) if is_guessable(records) else whole
