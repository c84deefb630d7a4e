"""The numbered checks, and what an audit found."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from fineval_repro.errors import CheckFailedError, FinevalError
from fineval_repro.messages import printable

if TYPE_CHECKING:
    from fineval_repro.format.run import Archive

MOST_FINDINGS_PER_CHECK = 1000


class Check(IntEnum):
    PATHS = 1
    FILES = 2
    INVENTORIES = 3
    SCHEMAS = 4
    CHAIN = 5
    ROSTER = 6
    ROWS = 7
    SUMMARY = 8
    ORIGIN = 9
    OPENINGS = 10
    ORIGINALS = 11
    PAGES = 12
    TIMES = 13


CLAIMS = {
    Check.PATHS: "Paths are safe",
    Check.FILES: "Every file is listed and unchanged",
    Check.INVENTORIES: "Export changed nothing and withheld only what it says",
    Check.SCHEMAS: "Records match their schemas",
    Check.CHAIN: "Stage digests form one chain",
    Check.ROSTER: "Each roster entry has one capture and one score",
    Check.ROWS: "Rows agree with each other",
    Check.SUMMARY: "The summary follows from the rows",
    Check.ORIGIN: "It is the archive that was sealed or noted",
    Check.OPENINGS: "Openings match their commitments and scores",
    Check.ORIGINALS: "The originals are intact and score the same",
    Check.PAGES: "The pages are those that the rows give",
    Check.TIMES: "Times are in order and not in the future",
}


class Finding(NamedTuple):
    check: Check
    where: str
    """A file, with the line, case or field if there is one."""
    message: str

    def __str__(self) -> str:
        where = self.where if self.where == self.where.strip() else repr(self.where)
        return printable(f"{where}: {self.message}")


class Audit:
    """Filled in by the checks, one after another."""

    def __init__(self) -> None:
        self.level: Literal["full", "bytes"] = "bytes"
        self.digest: str | None = None
        self.findings: list[Finding] = []
        self.failures: Counter[Check] = Counter()
        """How many findings each check had, those past MOST_FINDINGS_PER_CHECK too."""
        self.ran: dict[Check, str] = {}
        """The checks that ran to their end, and how much each covered."""
        self.not_checked: list[str] = []
        self.unsettled: dict[Check, FinevalError] = {}
        """The checks that were asked for and could not be made. That is no finding, and no success."""
        self.scored_again = 0
        self.chances: dict[int, float] = {}
        """That a nonce's sample would have caught false scores, by the number of cases with one."""
        self.archive: Archive | None = None
        """With the recomputed summary, wherever the rows allowed one."""

    @property
    def ok(self) -> bool:
        return not self.findings and not self.unsettled

    def status(self, check: Check) -> str:
        if check in self.unsettled and not self.failures[check]:
            return "unknown"
        return "failed" if self.failures[check] else "ok" if check in self.ran else "not run"

    def rows(self) -> list[dict[str, Any]]:
        """One for each check."""
        return [
            {
                "check": int(check),
                "claim": CLAIMS[check],
                "status": self.status(check),
                "findings": self.failures[check],
                "covered": self.ran.get(check) or None,
            }
            for check in Check
        ]

    def fail(self, check: Check, where: str, message: str) -> None:
        self.failures[check] += 1
        if self.failures[check] <= MOST_FINDINGS_PER_CHECK:
            self.findings.append(Finding(check, where, message))

    def add_findings(self, other: "Audit") -> None:
        for finding in other.findings:
            self.fail(*finding)
        self.failures += other.failures - Counter(finding.check for finding in other.findings)

    def fail_by(self, check: Check, where: str, error: FinevalError) -> None:
        message = error.message.removeprefix(f"{where} ").removesuffix(".")
        for problem in error.problems or ("",):
            self.fail(check, where, f"{message}: {problem}" if problem else message)

    @contextmanager
    def reading(self, check: Check, where: str) -> Iterator[None]:
        """A file that cannot be read is a finding, and the audit goes on."""
        try:
            yield
        except FinevalError as error:
            self.fail_by(check, where, error)
        except OSError as error:
            self.fail(check, where, f"cannot be read: {error.strerror or error}")

    def require_ok(self, message: str, hint: str | None = None) -> None:
        if not self.ok:
            raise CheckFailedError(message, problems=map(str, self.findings), hint=hint)
