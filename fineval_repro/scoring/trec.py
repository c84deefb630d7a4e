"""A call's ranking in trec_eval's formats. Each call is a query, since each target has its own passages."""

from urllib.parse import quote

from fineval_repro.records.captures import Slot
from fineval_repro.scoring.snippets import Ranking


def qrels_lines(slot: Slot, ranking: Ranking, salt: str) -> bytes:
    """The salt stands in the iteration column, which no measure reads."""
    judged = [(f"passage-{rank}", gain) for rank, gain in enumerate(ranking.gains, 1)]
    judged += [(f"missed-{number + 1}", 1) for number in range(ranking.missed)]
    query = _query_id(slot)
    return "".join(f"{query} {salt} {name} {gain}\n" for name, gain in judged).encode()


def run_lines(slot: Slot, ranking: Ranking, salt: str) -> bytes:
    """The salt is the run's tag."""
    query, ranks = _query_id(slot), range(1, len(ranking.gains) + 1)
    return "".join(f"{query} Q0 passage-{rank} {rank} {-rank} {salt}\n" for rank in ranks).encode()


def _query_id(slot: Slot) -> str:
    return f"{quote(slot.target, safe='')}/{quote(slot.case_id, safe='')}/{slot.repeat}"
