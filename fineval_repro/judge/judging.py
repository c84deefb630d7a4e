"""Asking the model about each pair, in both orders, through the calling loop that runs use."""

from collections.abc import Callable, Iterator
from functools import partial

from fineval_repro import versions
from fineval_repro.archive.hashing import fingerprint
from fineval_repro.archive.stage_result import StageResult
from fineval_repro.archive.stage_writer import StageWriter, writing
from fineval_repro.errors import InputError
from fineval_repro.judge.contests import Contest, contests, target_pairs
from fineval_repro.judge.prompts import judging_prompt, read_verdict, writing_prompt
from fineval_repro.records.answers import Exchange
from fineval_repro.records.base import Address
from fineval_repro.records.captures import ROSTER, TARGETS
from fineval_repro.records.judgements import JUDGE_EXCHANGES, JUDGEMENTS, Judgement
from fineval_repro.records.manifest import Checkout
from fineval_repro.records.settings import JudgeSettings
from fineval_repro.targets.calling.log import Attempt, open_call_log
from fineval_repro.targets.calling.loop import Call, make_calls
from fineval_repro.targets.chat import Chat
from fineval_repro.targets.templates import address_from_environment

PARTY = "the judge"
_ORDERS = {"in order": 1, "swapped": -1}

AttemptsAt = Callable[[Address], list[Attempt]]
Prompts = Iterator[tuple[Address, tuple[str, str]]]


def judge_run(run: StageResult, settings: JudgeSettings, project: Checkout) -> StageResult:
    """The run's `judge` folder. Calls that were made before, under the same settings, are not made again."""
    judge = _Judge(run, settings)
    if judge.writes_answers:
        judge.ask(judge.writing_prompts)
    judge.ask(judge.judging_prompts)
    with open_call_log(judge.log_path) as log, log.reading() as attempts_at:  # noqa: SIM117
        with writing(run.store, "judge", project) as out:
            return judge.seal(out, attempts_at)


class _Judge:
    def __init__(self, run: StageResult, settings: JudgeSettings) -> None:
        self._run, self._settings, self._chat = run, settings, Chat(settings)
        self._pairs = target_pairs(run.record(ROSTER), settings.pairs)
        judged = {name for pair in self._pairs for name in pair}
        silent = [
            t.name for t in run.input("ingest").rows(TARGETS) if t.name in judged and not t.gives_answers
        ]
        if silent and settings.answers == "own":
            raise InputError(
                f"{silent[0]} gives no answers of its own.", hint="Set `judge.answers: written`."
            )
        if settings.run.max_cost and not settings.prices:
            raise InputError(
                "`judge.run.max_cost` needs `judge.prices`.", hint="Or use `judge.run.max_calls`."
            )
        self.writes_answers = bool(silent) or settings.answers == "written"
        asked = settings.model_dump(mode="json", include={"url", "model", "sampling", "criteria", "revision"})
        self._identity = fingerprint(
            [asked, address_from_environment(settings.url), self.writes_answers, versions.JUDGE_PROMPTS]
        )
        self.log_path = run.store.place("journals", "judge", run.digest, f"{self._identity}.jsonl")

    def ask(self, prompts: Callable[[AttemptsAt], Prompts]) -> None:
        pace = self._settings.run
        with (
            open_call_log(self.log_path) as log,
            log.reading() as attempts_at,
            self._chat.connected(pace.timeout, pace.concurrency) as complete,
        ):
            total = len(log.settled.union(address for address, _ in prompts(attempts_at)))
            calls = (Call(where, PARTY, partial(complete, *prompt)) for where, prompt in prompts(attempts_at))
            make_calls(calls, total, log, pace, [PARTY] if self._settings.keep_going else [])

    def writing_prompts(self, _: AttemptsAt) -> Prompts:
        seen = set()
        for contest in self._contested():
            for slot in [slot for slot in contest.answers if slot not in seen]:
                seen.add(slot)
                yield ("written", *slot), writing_prompt(contest.query, contest.answers[slot].citations)

    def judging_prompts(self, attempts_at: AttemptsAt) -> Prompts:
        for contest in self._contested():
            if texts := self._texts(contest, attempts_at):
                for order, step in _ORDERS.items():
                    a, b = texts[::step]
                    yield (
                        _address(contest, order),
                        judging_prompt(contest.query, a, b, self._settings.criteria),
                    )

    def seal(self, out: StageWriter, attempts_at: AttemptsAt) -> StageResult:
        out.declare(JUDGE_EXCHANGES)
        for contest in contests(self._run, self._pairs):
            out.add(JUDGEMENTS, self._judgement(contest, attempts_at))
        written = self.writing_prompts(attempts_at) if self.writes_answers else ()
        for prompts in (written, self.judging_prompts(attempts_at)):
            for address, _ in prompts:
                outcomes = [attempt.outcome for attempt in attempts_at(address)]
                exchange = Exchange(
                    request=outcomes[-1].request, responses=tuple(o.response for o in outcomes)
                )
                out.add_private(JUDGE_EXCHANGES, address, exchange)
        settings = {
            "model": self._settings.model,
            "answers": "written" if self.writes_answers else "own",
            "settings_sha256": self._identity,
        }
        return out.commit([self._run], settings=settings, versions={"judge-prompts": versions.JUDGE_PROMPTS})

    def _contested(self) -> Iterator[Contest]:
        return (contest for contest in contests(self._run, self._pairs) if not contest.is_forfeit)

    def _texts(self, contest: Contest, attempts_at: AttemptsAt) -> list[str]:
        """The two answers, or none if the model failed to write one of them."""
        answers = list(contest.answers.values())
        if self.writes_answers:
            answers = [attempts_at(("written", *slot))[-1].outcome.answer for slot in contest.answers]
        return [] if any(answer.error for answer in answers) else [answer.text or "" for answer in answers]

    def _judgement(self, contest: Contest, attempts_at: AttemptsAt) -> Judgement:
        if contest.is_forfeit:
            return contest.forfeit()
        if not (texts := self._texts(contest, attempts_at)):
            return contest.judged(texts, None, None)
        replies = (attempts_at(_address(contest, order))[-1].outcome.answer for order in _ORDERS)
        return contest.judged(texts, *(None if r.error else read_verdict(r.text or "") for r in replies))


def _address(contest: Contest, order: str) -> Address:
    return (order, *dict(contest.pair).values())
