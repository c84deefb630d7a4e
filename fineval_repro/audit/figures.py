"""Check 8: every figure of the summary, computed again from the public rows. No I/O."""

import json
import math
from collections.abc import Iterator
from typing import Any

from fineval_repro.analysis.summary import summarize
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.records.names import SUMMARY
from fineval_repro.records.results import Results
from fineval_repro.records.summary import Summary

# The last digits of a logarithm or a sum differ between platforms.
_TOLERANCE = 1e-9


def check_summary(results: Results, claimed: Summary | None, audit: Audit) -> Summary | None:
    try:
        summary = summarize(results)
    except (ArithmeticError, ValueError) as error:
        audit.fail(Check.SUMMARY, SUMMARY, f"no summary follows from these rows: {error!s:.200}")
        return None
    if claimed is not None:
        for field, said, found in differences(
            claimed.model_dump(mode="json"), summary.model_dump(mode="json")
        ):
            audit.fail(Check.SUMMARY, f"{SUMMARY} {field}", f"says {said}, and the rows give {found}")
        audit.ran[Check.SUMMARY] = ""
    return summary


def differences(said: Any, found: Any, field: str = "") -> Iterator[tuple[str, str, str]]:
    """Where two JSON values differ, as far down as their shapes agree, and what each has there."""
    if said == found:
        return
    if isinstance(said, dict) and isinstance(found, dict):
        for key in found | said:
            yield from differences(said.get(key), found.get(key), f"{field}.{key}".removeprefix("."))
    elif isinstance(said, list) and isinstance(found, list) and len(said) == len(found):
        for index, parts in enumerate(zip(said, found, strict=True)):
            yield from differences(*parts, f"{field}[{index}]")
    elif not (isinstance(said, float) and isinstance(found, float) and _are_close(said, found)):
        yield field, f"{json.dumps(said):.80}", f"{json.dumps(found):.80}"


def _are_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE / 1000)
