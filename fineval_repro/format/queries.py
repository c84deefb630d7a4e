"""The half of a suite that targets see."""

from datetime import date

from fineval_repro.format.base import Label, Ordinal, PrivateFile, PublicFile, Record, Sha256


class Query(Record):
    """All that a target is told. The case's ID is only in the opening's address: ("question", ID)."""

    question: str
    companies: tuple[Label, ...] = ()
    as_of: date | None = None


class QueryCommitment(Record):
    case_id: Label
    question_opening: Sha256


class SuiteFingerprint(Record):
    """Unsalted and of the whole suite in order of ID, so that two publishers' runs can be compared."""

    cases: Ordinal
    sha256: Sha256


QUERY_COMMITMENTS = PublicFile("queries", "cases.jsonl", QueryCommitment)
QUERIES_FINGERPRINT = PublicFile("queries", "fingerprint.json", SuiteFingerprint)
QUESTIONS = PrivateFile("queries", "private/questions.jsonl", Query, "questions")
