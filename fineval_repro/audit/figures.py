"""Check 8: every figure of the summary, computed again from the public rows. No I/O."""

import json
import math
from collections.abc import Iterator
from typing import Any

from fineval_repro.analysis.summary import summarize
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.progress import counted
from fineval_repro.records.manifest import SUMMARY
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
        figures = 0
        for field, said, found in _pairs(
            "", claimed.model_dump(mode="json"), summary.model_dump(mode="json")
        ):
            figures += isinstance(found, int | float)
            if not _agree(said, found):
                message = f"says {json.dumps(said):.80}, and the rows give {json.dumps(found):.80}"
                audit.fail(Check.SUMMARY, f"{SUMMARY} {field.removeprefix('.')}", message)
        audit.ran[Check.SUMMARY] = counted(figures, "figure")
    return summary


def _pairs(field: str, said: Any, found: Any) -> Iterator[tuple[str, Any, Any]]:
    """Matching parts of two JSON values, as far down as their shapes agree."""
    if isinstance(said, dict) and isinstance(found, dict) and said.keys() == found.keys():
        for key in found:
            yield from _pairs(f"{field}.{key}", said[key], found[key])
    elif isinstance(said, list) and isinstance(found, list) and len(said) == len(found):
        for index, parts in enumerate(zip(said, found, strict=True)):
            yield from _pairs(f"{field}[{index}]", *parts)
    else:
        yield field, said, found


def _agree(said: Any, found: Any) -> bool:
    if isinstance(said, float) and isinstance(found, float):
        return math.isclose(said, found, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE**2)
    return bool(said == found)
