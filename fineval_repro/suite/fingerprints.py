"""The two unsalted fingerprints by which runs are compared."""

import hashlib
from collections.abc import Iterable

import rfc8785

from fineval_repro.records.keys import Key
from fineval_repro.records.queries import Query, SuiteFingerprint


def suite_fingerprint(cases: Iterable[tuple[str, Query] | tuple[str, Query, Key]]) -> SuiteFingerprint:
    """Of the JSON list of `[ID, query]` or `[ID, query, key]`, in order of ID.

    Defaults are left out, so a field that a later version adds changes no fingerprint.
    """
    ordered = sorted(cases, key=lambda case: case[0])
    digest = hashlib.sha256()
    for place, (case_id, *records) in enumerate(ordered):
        values = [record.model_dump(mode="json", exclude_defaults=True) for record in records]
        digest.update((b"," if place else b"[") + rfc8785.dumps([case_id, *values]))
    digest.update(b"]")
    return SuiteFingerprint(cases=len(ordered), sha256=digest.hexdigest())
