"""What `verify` prints. Apart from the command, so that it can run without loading the parser."""

import json
import sys
from pathlib import Path
from typing import Any

from fineval_repro.audit.findings import CLAIMS, Audit, Check
from fineval_repro.errors import CheckFailedError
from fineval_repro.messages import counted, printable

_MOST_FINDINGS_SHOWN = 50
_BYTES_CHECKS = (Check.PATHS, Check.FILES, Check.ORIGIN)


def finish_audit(path: Path, audit: Audit, *, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(_as_json(audit), indent=2))
    else:
        _print_audit(path, audit)
    if not audit.ok:
        sys.exit(CheckFailedError.exit_code)


def _status(audit: Audit, check: Check) -> str:
    return "failed" if audit.failures[check] else "ok" if check in audit.ran else "not run"


def _as_json(audit: Audit) -> dict[str, Any]:
    return {
        "ok": audit.ok,
        "level": audit.level,
        "digest": audit.digest,
        "findings": [finding._asdict() for finding in audit.findings],
        "checks": [
            {
                "check": check,
                "claim": CLAIMS[check],
                "status": _status(audit, check),
                "findings": audit.failures[check],
                "covered": audit.ran.get(check) or None,
            }
            for check in Check
        ],
        "chance_of_catching": audit.chances or None,
        "not_checked": audit.not_checked,
        "summary": audit.archive.summary.model_dump(mode="json") if audit.archive else None,
    }


def _print_audit(path: Path, audit: Audit) -> None:
    print(f"Archive: {printable(str(path))}\nDigest:  {audit.digest or 'none'}\n")
    for check in Check if audit.level == "full" else _BYTES_CHECKS:
        _print_check(audit, check)
    if audit.chances:
        chances = ", ".join(f"{chance:.1%} for {false}" for false, chance in audit.chances.items())
        print(f"\nChance that this sample catches false scores, by the number of cases with one: {chances}.")
    if audit.archive:
        from fineval_repro.report.terminal import print_summary

        print(f"\nRecomputed from the rows{'' if audit.ok else ', which did not verify'}:")
        print_summary(audit.archive.summary)
    verdict = "Verified." if audit.level == "full" else "Verified: bytes only."
    print(f"\n{verdict if audit.ok else 'FAILED: ' + counted(audit.failures.total(), 'finding') + '.'}")
    print("Not checked:", *(f"  - {printable(line)}" for line in audit.not_checked), sep="\n")


def _print_check(audit: Audit, check: Check) -> None:
    status, covered = _status(audit, check).replace("failed", "FAILED"), audit.ran.get(check)
    print(f"{check:>2}. {status:<8}{CLAIMS[check]}" + (f" ({covered})" if covered else ""))
    shown = [finding for finding in audit.findings if finding.check == check][:_MOST_FINDINGS_SHOWN]
    for finding in shown:
        print(f"      - {finding}")
    if audit.failures[check] > len(shown):
        print(f"      ... and {audit.failures[check] - len(shown):,} more")
