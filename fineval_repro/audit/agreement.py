"""Check 7: what one row says against what another says of the same thing. No I/O."""

from collections.abc import Iterator, Mapping

from fineval_repro.archive.hashing import fingerprint
from fineval_repro.audit.contents import Contents
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.roster import describe
from fineval_repro.records.captures import CAPTURES, TARGETS, Capture
from fineval_repro.records.documents import DOCUMENTS, FETCHED, Document, DocumentFacts
from fineval_repro.records.keys import CASES
from fineval_repro.records.scores import SCORES, Score
from fineval_repro.wording import counted


def check_rows(contents: Contents, audit: Audit) -> None:
    """Needs check 6 to have passed, so that captures and scores pair off."""
    documents = _check_documents(contents, audit)
    keyed = {case.case_id for case in contents.rows(CASES) if case.grades_answers}
    answering = {target.name for target in contents.rows(TARGETS) if target.gives_answers}
    declines: dict[str, bool] = {}
    for capture, score in zip(contents.rows(CAPTURES), contents.rows(SCORES), strict=True):
        graded = capture.case_id in keyed and capture.target in answering
        for message in _capture_problems(capture, documents):
            audit.fail(Check.ROWS, f"{CAPTURES.path} {describe(capture.slot)}", message)
        for message in _score_problems(score, capture, graded):
            audit.fail(Check.ROWS, f"{SCORES.path} {describe(score.slot)}", message)
        if declines.setdefault(score.case_id, score.should_decline) != score.should_decline:
            audit.fail(
                Check.ROWS, f"{SCORES.path} case {score.case_id}", "should_decline differs between rows"
            )
    if contents.published:
        from fineval_repro.audit.published import check_published

        check_published(contents, audit)
    audit.ran[Check.ROWS] = counted(len(contents.rows(SCORES)), "call")


def _check_documents(contents: Contents, audit: Audit) -> dict[str, Document]:
    documents = {document.document_id: document for document in contents.rows(DOCUMENTS)}
    shared = {*DocumentFacts.model_fields, "sha256"}
    fetched = {row.document_id: row.model_dump(include=shared) for row in contents.rows(FETCHED)}
    for file, distinct in ((DOCUMENTS, documents), (FETCHED, fetched)):
        if len(distinct) < len(contents.records[file.path]):
            audit.fail(Check.ROWS, file.path, "has two rows with one document ID")
    for name in sorted(documents.keys() | fetched.keys()):
        if name not in documents or documents[name].model_dump(include=shared) != fetched.get(name):
            audit.fail(Check.ROWS, f"{DOCUMENTS.path} {name}", f"is not as {FETCHED.path} has it")
    return documents


def _capture_problems(capture: Capture, documents: Mapping[str, Document]) -> Iterator[str]:
    if capture.public_response_sha256 != fingerprint(capture.public_response()):
        yield "public_response_sha256 does not follow from the row"
    for citation in capture.citations:
        if citation.document_id is not None and citation.document_id not in documents:
            yield f"cites {citation.document_id}, which is not in the corpus"


def _score_problems(score: Score, capture: Capture, graded: bool) -> Iterator[str]:
    verdict = score.verdict
    if score.passed != (verdict == "correct" or (verdict == "refused" and score.should_decline)):
        yield f"passed is {str(score.passed).lower()}, and the verdict is {verdict}"
    if capture.error is not None and graded and verdict != "error":
        yield f"the call failed, and the verdict is {verdict}"
    if graded and (score.method is None or verdict == "ungraded"):
        yield "is left ungraded, though its case has a key and its target gives answers"
    if not graded and verdict != "ungraded":
        yield "is graded, though its case has no key or its target gives no answers"
    if (score.cite_valid or score.page_valid) and not any(c.document_id for c in capture.citations):
        yield "has a valid citation, and the capture cites no document"
    if score.quotes_found > score.quotes:
        yield "quotes_found is more than quotes"
