"""The cases that an auditor's nonce picks. The digest goes in too, so an archive cannot be fitted to them."""

import hashlib
import heapq
from collections.abc import Iterable
from math import comb

from fineval_repro.errors import InputError

# Fixed beforehand: a publisher who chose the size could stop just short of a false case.
SAMPLE_CASES = 20
_FALSE_CASES = (1, 5, 10)


def pick_cases(cases: Iterable[str], digest: str, nonce: str, size: int | None) -> set[str]:
    if not nonce.strip():
        raise InputError("The nonce is empty.", hint="Use text that the publisher could not have guessed.")

    def rank(case_id: str) -> bytes:
        return hashlib.sha256(f"{digest}\n{nonce}\n{case_id}".encode(errors="surrogateescape")).digest()

    return set(heapq.nsmallest(size or SAMPLE_CASES, cases, key=rank))


def chances_of_catching(cases: int, opened: int) -> dict[int, float]:
    """By the number of cases with a false score: the chance that at least one of them is opened."""
    return {
        false: 1 - comb(cases - opened, false) / comb(cases, false)
        for false in _FALSE_CASES
        if false <= cases
    }
