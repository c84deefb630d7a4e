"""What a valid suite's author should still hear: blind spots, ageing labels and cases left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from statistics import median_low

from fineval_repro.suite.coverage import Coverage
from fineval_repro.suite.reading import SuiteCase
from fineval_repro.wording import counted, some

# With fewer, even a perfect score has a 95% interval that reaches below 56%.
SMALLEST_SEGMENT = 5
_EASY = ("routine", "easy")


def left_out(cases: Sequence[SuiteCase], total: int, coverage: Coverage) -> str:
    documents = sorted({name for case in cases for name in coverage.absent_documents(case)})
    companies = sorted({name for case in cases for name in coverage.absent_companies(case)})
    lacking = [
        f"{kind} {some(names)}"
        for kind, names in (("the documents", documents), ("any document of", companies))
        if names
    ]
    return (
        f"only_covered leaves out {len(cases):,} of {counted(total, 'case')}, "
        f"because the sources lack {', and '.join(lacking)}."
    )


def unused(columns: Sequence[str]) -> Iterator[str]:
    if columns:
        yield f"these columns are not used, unless `labels` in params.yaml names them: {some(columns)}."


def blind_spots(cases: Sequence[SuiteCase]) -> Iterator[str]:
    graded = [case for case in cases if case.key.grades_answers]
    if not graded:
        yield "no case has an expected answer, so no answer will be graded."
    elif not any(case.key.refusal_expected for case in graded):
        yield "no case is unanswerable (refusal_expected), so a system that never declines loses nothing."
    if not any(case.key.evidence or case.key.citation_rules for case in cases):
        yield "no case names its source_doc, so citations cannot be checked."
    difficulties = {case.labels.get("difficulty", "").casefold() for case in cases} - {""}
    if difficulties and difficulties.issubset(_EASY):
        yield f"every stated difficulty is {' or '.join(sorted(difficulties))}, so hard cases go untested."
    sizes = Counter(segment for case in cases for segment in case.labels.items())
    small = [f"{label} {value} ({n})" for (label, value), n in sorted(sizes.items()) if n < SMALLEST_SEGMENT]
    if small:
        yield f"segments of under {SMALLEST_SEGMENT} cases are too small to judge: {some(small)}."


def evidence_out_of_scope(cases: Sequence[SuiteCase], coverage: Coverage) -> Iterator[str]:
    stranded = [
        case.case_id
        for case in cases
        if not all(
            coverage.documents[e.document_id].is_about(case.query.companies) for e in case.key.evidence
        )
    ]
    if stranded:
        yield f"a search by company misses the source_doc, which is another company's: {some(stranded)}."


def ageing(cases: Sequence[SuiteCase], coverage: Coverage, today: date) -> Iterator[str]:
    frozen = [case for case in cases if case.query.as_of]
    if not frozen:
        return
    ages = sorted((today - case.query.as_of).days for case in cases if case.query.as_of)
    yield (
        f"{len(frozen):,} of {counted(len(cases), 'case')} frozen; their labels are "
        f"{counted(median_low(ages), 'day')} old at the median and {ages[-1]:,} at most."
    )
    if stale := [case.case_id for case in frozen if coverage.newer(case.query.companies, case.query.as_of)]:
        yield f"newer documents are in scope of {counted(len(stale), 'frozen case')}: {some(stale)}."
    scopes = {case.query.companies for case in frozen}
    undated = sorted(
        {d.document_id for scope in scopes for d in coverage.in_scope(scope) if not d.published_on}
    )
    if undated:
        yield f"with no published_on, these never count as known to a frozen case: {some(undated)}."
