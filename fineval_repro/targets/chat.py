"""The client for OpenAI-compatible chat completions."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from fineval_repro.records.target_settings import ChatEndpoint, Facts, ResponseMapping, secret_variables
from fineval_repro.targets.cleaning import Secrets
from fineval_repro.targets.protocol import Outcome
from fineval_repro.targets.responses import ResponseReader
from fineval_repro.targets.templates import fill_url
from fineval_repro.targets.wire import Wire, as_body
from fineval_repro.web import Client

# From the system message and the user's message.
Complete = Callable[[str, str], Outcome]

_COMPLETIONS = "/chat/completions"
_MAPPING = ResponseMapping(
    # The content is text, or a list of parts. A model that declines may say so in `refusal` instead.
    answer="choices[0].message | not_null(content[?type=='text'].text | [-1], refusal || content)",
    citations=None,
    trace=None,
    system_fingerprint="system_fingerprint",
    finish_reason="choices[0].finish_reason",
    input_tokens="usage.prompt_tokens",
    output_tokens="usage.completion_tokens",
    cost_usd=None,
)
_THINKING = re.compile(r"\A\s*<think>.*?</think>\s*", re.DOTALL)


class Chat:
    def __init__(self, endpoint: ChatEndpoint, expect: Facts | None = None) -> None:
        """Raises if a variable that the endpoint names is not set."""
        self._endpoint = endpoint
        self._secrets = Secrets(secret_variables(endpoint))
        self._reader = ResponseReader(_MAPPING, expect or {}, model=endpoint.model)
        base, mark, query = fill_url(endpoint.url, self._secrets.values).partition("?")
        self._url = base.rstrip("/").removesuffix(_COMPLETIONS) + _COMPLETIONS + mark + query

    @contextmanager
    def connected(self, timeout: float, connections: int) -> Iterator[Complete]:
        """The way to get one completion, from any thread. Its text is the outcome's `answer.text`."""
        key = self._endpoint.key_variable
        headers = ({"authorization": f"Bearer {{env.{key}}}"} if key else {}) | self._endpoint.headers
        with Client(connections) as client:
            yield partial(self._complete, Wire(client, headers, self._secrets, timeout))

    def _complete(self, wire: Wire, instructions: str, message: str) -> Outcome:
        request = {
            "model": self._endpoint.model,
            "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": message}],
            **self._endpoint.sampling,
        }
        outcome = self._reader.read(wire.send("POST", self._url, as_body(request), shown=request))
        if thinking := _THINKING.match(text := outcome.answer.text or ""):
            outcome = outcome.with_answer(text=text[thinking.end() :])
            if not outcome.answer.text and not outcome.answer.error:
                outcome = outcome.failed("empty", "the answer is blank")
        usage, prices = outcome.usage, self._endpoint.prices
        if prices is None or usage.input_tokens is None or usage.output_tokens is None:
            return outcome
        cost = (usage.input_tokens * prices.input + usage.output_tokens * prices.output) / 1_000_000
        return outcome.model_copy(update={"usage": usage.model_copy(update={"cost_usd": cost})})
