"""A model's verdicts on pairs of answers."""

from fineval_repro.records.answers import Exchange
from fineval_repro.records.base import PrivateFile, PublicFile
from fineval_repro.records.grades import Pair, Side


class Judgement(Pair):
    """Verdicts name the pair's sides, not the positions shown. Null is an error, never a tie."""

    in_order: Side | None
    swapped: Side | None
    longer: Side


JUDGEMENTS = PublicFile("judge", "judgements.jsonl", Judgement)
JUDGE_EXCHANGES = PrivateFile("judge", "private/exchanges.jsonl", Exchange)
