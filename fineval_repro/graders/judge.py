"""Pairwise comparison by a model, for cases that have no gold.

A change to a prompt needs a new versions.JUDGE_PROMPTS.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from fineval_repro import versions
from fineval_repro.errors import InputError
from fineval_repro.format.calls import Answer, CallId, Citation, Exchange, Query
from fineval_repro.format.grades import JUDGE_EXCHANGES, JUDGEMENTS, Judgement, Pair, Side
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.run import Run
from fineval_repro.format.settings import JudgeSettings
from fineval_repro.graders.asking import ONLY_DATA, Model, Prompt, data_message, prompt_address, read_verdict
from fineval_repro.store.results import StageResult, StageWriter
from fineval_repro.store.runs import StoredProject, StoredRun

_CRITERIA = (
    "The better answer is the one that is more accurate, more relevant and covers more of what was asked. "
    "Length, style and order count for nothing."
)
_MEANINGS = {"a": "A", "b": "B", "tie": "tie"}


def writing_prompt(query: Query, passages: Sequence[Citation]) -> Prompt:
    instructions = (
        f"You get a JSON object with a question about financial documents, and passages. {ONLY_DATA} "
        "Answer the question briefly from the passages alone. If they do not hold the answer, say so."
    )
    shown = [{"document": p.document_id, "page": p.page, "text": p.excerpt} for p in passages]
    return instructions, f"{data_message(query, passages=shown)}\n\nAnswer the question."


def judging_prompt(query: Query, a: str, b: str, criteria: str | None) -> Prompt:
    instructions = (
        f"You get a JSON object with a question about financial documents, and two answers. {ONLY_DATA} "
        f"{criteria or _CRITERIA} End your reply with a line that holds only your verdict: A, B or tie."
    )
    # With no key, the context is all that the judge can hold an answer against.
    context = {"context": query.context} if query.context else {}
    data = data_message(query, **context, answer_a=a, answer_b=b)
    # The task comes again after the data, where a small model would otherwise just echo it.
    return instructions, f"{data}\n\nWhich is better: A, B or tie?"


def read_position(reply: str, data: str = "") -> str | None:
    said = read_verdict(reply, _MEANINGS, data)
    return said.verdict if said else None


_IN_ORDER: dict[str | None, Side] = {"A": "first", "B": "second", "tie": "tie"}
_SWAPPED: dict[str | None, Side] = {"A": "second", "B": "first", "tie": "tie"}


def _greater(first: int, second: int) -> Side:
    return "tie" if first == second else "first" if first > second else "second"


class _Pairing(NamedTuple):
    pair: Pair
    query: Query
    answers: list[Answer]
    """The first target's, then the second's."""

    @property
    def is_forfeit(self) -> bool:
        return any(answer.error for answer in self.answers)


class Judge:
    def __init__(self, settings: JudgeSettings, project: StoredProject) -> None:
        self._settings, self.model = settings, Model("the judge", settings, project)

    def ask(self, run: Run) -> None:
        """Make the calls that the run's pairs need and the store lacks."""
        self._check_settings(run)
        pace, budget = self._settings.run, run.manifests["run"].digest
        if self._writes_answers(run):
            self.model.ask(
                (p for each in self._pairings(run) for p in self._writing_prompts(each)), (), pace, budget
            )
        judging = [prompt for each in self._pairings(run) for prompt in self._judging_prompts(run, each)]
        self.model.ask(judging, list(_MEANINGS.values()), pace, budget)

    def write(self, run: StoredRun, out: StageWriter) -> StageResult | None:
        """The `judge` stage, with the pairs that have been judged. None if there are none."""
        self.model.calls.catch_up()
        out.declare(JUDGE_EXCHANGES)
        judged = 0
        for pairing in self._pairings(run):
            prompts = self._writing_prompts(pairing) if self._writes_answers(run) else []
            prompts += self._judging_prompts(run, pairing)
            if all(self.model.callee.is_done(prompt_address(prompt)) for prompt in prompts):
                judged += bool(prompts)
                out.add(JUDGEMENTS, self._judgement(run, pairing))
                for number, prompt in enumerate(prompts, 1):
                    attempts = [
                        outcome.attempt for outcome in self.model.callee.outcomes(prompt_address(prompt))
                    ]
                    exchange = Exchange(
                        request=attempts[-1].request, responses=tuple(a.response for a in attempts)
                    )
                    out.add_private(
                        JUDGE_EXCHANGES, ("judge", *dict(pairing.pair).values(), number), exchange
                    )
        if not judged:
            return None
        settings = {
            "model": self._settings.model,
            "answers": "written" if self._writes_answers(run) else "own",
            "settings_sha256": fingerprint(
                self._settings.model_dump(include={"url", "model", "sampling", "criteria", "revision"})
            ),
        }
        return out.commit(
            [run.results["run"]], settings=settings, versions={"judge-prompts": versions.JUDGE_PROMPTS}
        )

    def _check_settings(self, run: Run) -> None:
        settings, targets = self._settings, run.roster.targets
        if len(targets) < 2:
            raise InputError("A judge compares two targets, and this run has one.")
        if bad := [list(pair) for pair in settings.pairs if len(set(pair) & set(targets)) != 2]:
            raise InputError(
                f"`judge.pairs` has {bad[0]}, which is not two different targets of this run.",
                hint=f"Its targets are {', '.join(targets)}.",
            )
        if (silent := self._silent_targets(run)) and settings.answers == "own":
            raise InputError(
                f"{silent[0]} gives no answers of its own.", hint="Set `judge.answers: written`."
            )

    def _target_pairs(self, run: Run) -> list[tuple[str, ...]]:
        """Those that the run has, each in roster order, and once."""
        targets = run.roster.targets
        chosen = self._settings.pairs or [(targets[0], other) for other in targets[1:]]
        pairs = (tuple(name for name in targets if name in pair) for pair in chosen)
        return [pair for pair in dict.fromkeys(pairs) if len(pair) == 2]

    def _silent_targets(self, run: Run) -> list[str]:
        judged = {name for pair in self._target_pairs(run) for name in pair}
        return [target.name for target in run.targets if target.name in judged and not target.gives_answers]

    def _writes_answers(self, run: Run) -> bool:
        return self._settings.answers == "written" or bool(self._silent_targets(run))

    def _pairings(self, run: Run) -> Iterator[_Pairing]:
        repeats = range(1, run.roster.repeats + 1)
        for case_id, targets, repeat in product(run.roster.cases, self._target_pairs(run), repeats):
            pair = Pair(case_id=case_id, repeat=repeat, first=targets[0], second=targets[1])
            yield _Pairing(
                pair, run.query(case_id), [run.answer(CallId(case_id, t, repeat)) for t in targets]
            )

    def _writing_prompts(self, pairing: _Pairing) -> list[Prompt]:
        return [writing_prompt(pairing.query, a.citations) for a in pairing.answers if not pairing.is_forfeit]

    def _judging_prompts(self, run: Run, pairing: _Pairing) -> list[Prompt]:
        """In order, then swapped."""
        texts = self._texts(run, pairing)
        orders = (texts, texts[::-1]) if texts else ()
        return [judging_prompt(pairing.query, a, b, self._settings.criteria) for a, b in orders]

    def _texts(self, run: Run, pairing: _Pairing) -> list[str]:
        """The two answers, or none if either is lacking."""
        if pairing.is_forfeit:
            return []
        if not self._writes_answers(run):
            return [answer.text or "" for answer in pairing.answers]
        written = [text for prompt in self._writing_prompts(pairing) if (text := self.model.reply(prompt))]
        return written if len(written) == 2 else []

    def _judgement(self, run: Run, pairing: _Pairing) -> Judgement:
        if pairing.is_forfeit:
            # A failed call loses, or a target could look better by failing on the hard cases.
            winner = _greater(*(answer.error is None for answer in pairing.answers))
            return Judgement(**dict(pairing.pair), in_order=winner, swapped=winner, longer="tie")
        verdicts = [
            read_position(self.model.reply(prompt) or "", prompt[1])
            for prompt in self._judging_prompts(run, pairing)
        ]
        in_order, swapped = verdicts or (None, None)
        return Judgement(
            **dict(pairing.pair),
            in_order=_IN_ORDER.get(in_order),
            swapped=_SWAPPED.get(swapped),
            longer=_greater(*map(len, self._texts(run, pairing) or ("", ""))),
        )
