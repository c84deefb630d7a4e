"""The `targets:` section of params.yaml. docs/targets.md describes each setting."""

import os
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import parse_qsl, urlsplit

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    StringConstraints,
    field_validator,
    model_validator,
)

from fineval_repro.cleaning import FROM_ENVIRONMENT, NAMES_A_SECRET, Secrets, is_secret
from fineval_repro.format.base import Label, Record
from fineval_repro.format.documents import Media

PLACEHOLDER = re.compile(r"\{(env\.\w+|[a-z_]+)\}")
# Settings that are sent as they are, braces and all.
NO_TEMPLATES = {"prompt", "options", "sampling"}
_QUERY_VALUES = (
    "question", "companies", "company", "company_ids", "as_of", "top_k", "context", "history", "call_id",
)  # fmt: skip
_DOCUMENT_VALUES = (
    "document_id", "company", "company_id", "companies", "document_type", "period_end", "fiscal_year",
    "published_on", "filename", "text",
)  # fmt: skip
_USUAL_REQUEST: dict[str, JsonValue] = {
    "question": "{question}", "company_ids": "{companies}", "top_k": "{top_k}", "as_of": "{as_of}",
}  # fmt: skip
_LOOKS_LIKE_A_KEY = re.compile(
    r"\b(sk-|gh[pousr]_|hf_|AKIA|AIza|xox.-|eyJ|Bearer )(?=[\w-]*\d)[\w-]{16}|://[^\s/:@]*:[^\s/@{]+@"
)
_SURELY_A_SECRET = re.compile(
    r"((api|access|secret|private)[_-]?key|authorization|cookie|pass(word|phrase|wd)|pwd|secret"
    r"|(^|^-+|api.?|access.?|auth.?|bearer.?)token)$",
    re.IGNORECASE,
)
# Such a name is also a setting's, as in `partition_key`, so its value must look the part.
_MAYBE_A_SECRET = re.compile(r"auth|bearer|credential|jwt|key|pass|secret|sig|token", re.IGNORECASE)
_RANDOM = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{10}|[a-z\d]{24}|[a-f\d-]{36}|^sk-", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"(?:^|[?&; ])([\w-]+)=([^&; ]*)")
T = TypeVar("T")
_SECRET_ADVICE = "params.yaml is published, so write {env.NAME} there and set that environment variable"


def texts_in(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Each text at any depth, after the name of its field. In a command, that is the option before it."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, dict):
        for name, part in value.items():
            yield from texts_in(part, name)
    elif isinstance(value, list | tuple):
        for before, part in zip(("", *value), value, strict=False):
            yield from texts_in(part, before if re.fullmatch(r"--?[\w-]+", str(before)) else field)


def placeholders(template: Any) -> list[str]:
    """The names between braces."""
    return [name for _, text in texts_in(template) for name in PLACEHOLDER.findall(text)]


def _filled_from(*known: str) -> AfterValidator:
    def check(template: Any) -> Any:
        for name in placeholders(template):
            if name not in known and not name.startswith(FROM_ENVIRONMENT):
                choices = ", ".join(f"{{{choice}}}" for choice in (*known, "env.NAME"))
                raise ValueError(f"{{{name}}} has no value here; the choices are {choices}")
        for name in known:
            # Without quotes, YAML reads {question} as a mapping.
            if repr({name: None}) in repr(template):
                raise ValueError(f'put quotes around "{{{name}}}"')
        return template

    return AfterValidator(check)


def _names_its_secrets(fields: dict[str, str]) -> dict[str, str]:
    """Where keys usually go, the name alone decides."""
    for name, value in fields.items():
        if NAMES_A_SECRET.search(name) and "{env." not in value:
            raise ValueError(f"{name} looks like a secret: {_SECRET_ADVICE}")
    return fields


def _holds_no_secret(value: T, advice: str = _SECRET_ADVICE) -> T:
    for field, text in texts_in(value):
        for name, part in ((field, text), *_ASSIGNMENT.findall(text)):
            is_named = _SURELY_A_SECRET.search(name) or (
                _MAYBE_A_SECRET.search(name) and _RANDOM.search(part)
            )
            if _LOOKS_LIKE_A_KEY.search(part) or (is_named and part and not PLACEHOLDER.search(part)):
                raise ValueError(f"{name or 'a value'} looks like a secret: {advice}")
    return value


def _is_web_address(url: str) -> str:
    if not url.startswith(("http://", "https://", "{env.")):
        raise ValueError("it must start with http://, https:// or {env.NAME}")
    if "@" in urlsplit(url).netloc:
        raise ValueError(f"a password belongs in a header: {_SECRET_ADVICE}")
    return _has_no_secret_in_query(url)


def _has_no_secret_in_query(url: str) -> str:
    query = dict(parse_qsl(urlsplit(url).query))
    _names_its_secrets(query)
    # Azure's functions take their key as `code`, which elsewhere is a ticker or a country.
    if _RANDOM.search(PLACEHOLDER.sub("", query.get("code", ""))):
        raise ValueError(f"code looks like a secret: {_SECRET_ADVICE}")
    _holds_no_secret(url)
    return url


_NO_SECRET = AfterValidator(lambda value: _holds_no_secret(value))
_SENT_AS_IT_IS = AfterValidator(
    lambda value: _holds_no_secret(
        value, "params.yaml is published. Name its variable in `secrets` or `key_variable`"
    )
)
Url = Annotated[str, AfterValidator(_is_web_address)]
UrlPath = Annotated[str, StringConstraints(pattern=r"^/([^/].*)?$"), AfterValidator(_has_no_secret_in_query)]
Headers = Annotated[dict[str, str], _filled_from(), AfterValidator(_names_its_secrets), _NO_SECRET]
# Capitals only, so that a key pasted in place of its variable's name is refused.
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Z_][A-Z0-9_]*$")]
Expression = str  # JMESPath
Facts = dict[Expression, JsonValue]
FunctionName = Annotated[str, StringConstraints(pattern=r"^\w+(\.\w+)*:\w+$")]
TopK = Annotated[int, Field(ge=1, le=1000)]
RetrieverKind = Literal["lexical", "bm25"]


class Prices(Record):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None


class _Target(Record):
    name: Label
    prices: Prices | None = None


class LexicalSettings(_Target):
    kind: Literal["lexical"]


class Bm25Settings(_Target):
    kind: Literal["bm25"]
    top_k: TopK = 3


class OutsideSettings(_Target):
    """Of a system that is called live, and so can be down."""

    keep_going: bool = False
    """Count every failed call as an error, even when the target seems down."""
    revision: Label | int | None = None
    """Change it to say that the system behind the same settings is now another."""


class ResponseMapping(Record):
    """Where each part of a response stands. Null means that it has none."""

    answer: Expression | None = "answer"
    citations: Expression | None = "citations"
    error: Expression | None = "error"
    trace: Expression | None = "trace"
    model: Expression | None = "model"
    system_fingerprint: Expression | None = None
    finish_reason: Expression | None = None
    input_tokens: Expression | None = "usage.input_tokens"
    output_tokens: Expression | None = "usage.output_tokens"
    cached_tokens: Expression | None = "usage.input_tokens_details.cached_tokens"
    total_tokens: Expression | None = "usage.total_tokens"
    cost_usd: Expression | None = "usage.cost_usd"
    # The rest are read from each citation.
    document_id: Expression | None = "document_id"
    page: Expression | None = "page"
    last_page: Expression | None = "last_page"
    excerpt: Expression | None = "excerpt"
    chunk_id: Expression | None = "chunk_id"
    section: Expression | None = "section"
    label: Expression | None = "label"
    pages_from: Literal[0, 1] = 1


class Health(Record):
    """A GET whose reply counts what the server holds."""

    path: UrlPath
    documents: Expression = "documents"
    companies: Expression | None = None


class Version(Record):
    """A GET whose reply says which build of the system is running."""

    path: Annotated[UrlPath, _filled_from()]
    field: Expression


class Listing(Record):
    """A GET that lists what the server holds, so that nothing is sent which is already there."""

    path: Annotated[UrlPath, _filled_from("company", "company_id", "document_id")]
    items: Expression = "@"
    name: Expression
    """Of an item: what equals our company or document ID, or the name of the file that we would send."""
    id: Expression | None = None
    """Of an item: the server's own ID, if it is neither at the step's `id` nor at `id`."""


class Readiness(Record):
    """A GET that is repeated after an upload until its reply has these facts."""

    path: Annotated[UrlPath, _filled_from("id", "company", "company_id", "document_id")]
    expect: Facts
    failed: Facts | None = None
    """Facts that show it never will."""


class LoadStep(Record):
    path: Annotated[UrlPath, _filled_from("company")]
    method: Literal["POST", "PUT"] = "POST"
    request: Annotated[dict[str, JsonValue], _filled_from("company"), _NO_SECRET]
    id: Expression | None = "id"
    """Of the reply: the server's own ID. Null if it keeps ours."""
    expect: Facts = Field(default_factory=dict)
    find: Listing | None = None


class UploadStep(LoadStep):
    path: Annotated[UrlPath, _filled_from(*_DOCUMENT_VALUES)]
    request: Annotated[dict[str, JsonValue], _filled_from(*_DOCUMENT_VALUES), _NO_SECRET]
    file: Label | None = None
    """The form field that carries the document. Without it, the request is JSON."""
    originals: tuple[Media, ...] = ()
    """The formats that go as their own bytes. All others go as reading text."""
    document_types: dict[str, str] = Field(default_factory=dict)
    """Our names to the server's. `*` stands for any other."""
    ready: Readiness | None = None

    @model_validator(mode="after")
    def _sends_the_document(self) -> Self:
        if self.file is None and (self.originals or "text" not in placeholders(self.request)):
            raise ValueError('name the form field in `file`, or send JSON with "{text}" and no `originals`')
        return self


class Ingestion(Record):
    health: Health | None = None
    company: LoadStep | None = None
    document: UploadStep
    timeout: PositiveFloat = 300

    @model_validator(mode="after")
    def _creates_the_companies_it_uses(self) -> Self:
        if self.company is None and "company_id" in placeholders(self.document.model_dump()):
            raise ValueError("{company_id} needs a `company` step; {company} is our own name for it")
        return self


class HttpSettings(OutsideSettings):
    kind: Literal["http"]
    url: Annotated[Url, _filled_from("port", *_QUERY_VALUES)]
    method: Literal["POST", "GET"] = "POST"
    headers: Headers = Field(default_factory=dict)
    request: Annotated[dict[str, JsonValue], _filled_from(*_QUERY_VALUES), _NO_SECRET] = Field(_USUAL_REQUEST)
    top_k: TopK = 8
    response: ResponseMapping = Field(default_factory=ResponseMapping)
    expect: Facts = Field(default_factory=dict)
    checkout: str | None = None
    version: Version | None = None
    start: Annotated[tuple[str | int, ...], _filled_from("port", "state"), _NO_SECRET] = ()
    start_environment: Annotated[
        dict[str, str], _filled_from("port", "state"), AfterValidator(_names_its_secrets), _NO_SECRET
    ] = Field(default_factory=dict)
    start_timeout: PositiveFloat = 120
    ingest: Ingestion | None = None

    @field_validator("start", mode="before")
    @classmethod
    def _is_no_shell_line(cls, start: Any) -> Any:
        if isinstance(start, str) or (isinstance(start, list) and dict in map(type, start)):
            raise ValueError('give a list of arguments, such as [python, serve.py, --port, "{port}"]')
        return start

    @model_validator(mode="after")
    def _is_called_where_it_is_started(self) -> Self:
        on_own_port = self.url.startswith(("http://127.0.0.1:{port}", "http://localhost:{port}"))
        if (self.start or "{port}" in self.url) and not (self.start and on_own_port):
            raise ValueError("`start` and a `url` that begins http://127.0.0.1:{port} go together")
        return self


class ChatEndpoint(Record):
    """A model behind an OpenAI-compatible API."""

    url: Annotated[Url, _filled_from()]
    """The base, such as https://api.openai.com/v1."""
    model: Label
    key_variable: Variable | None = None
    headers: Headers = Field(default_factory=dict)
    prices: Prices | None = None
    sampling: Annotated[dict[str, JsonValue], _SENT_AS_IT_IS] = Field({"temperature": 0})
    """Sent as it is, beside `model` and `messages`."""

    @field_validator("sampling")
    @classmethod
    def _leaves_the_call_to_us(cls, sampling: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if ours := sorted(sampling.keys() & {"model", "messages", "stream"}):
            raise ValueError(f"{ours[0]} cannot be set here")
        return sampling


class OpenAiSettings(OutsideSettings, ChatEndpoint):
    kind: Literal["openai"]
    retriever: RetrieverKind | None = None
    """Null asks the model closed-book."""
    top_k: TopK = 5
    prompt: str | None = None
    """Replaces the system message."""
    expect: Facts = Field(default_factory=dict)


class PythonSettings(OutsideSettings):
    kind: Literal["python"]
    function: FunctionName
    options: Annotated[dict[str, JsonValue], _SENT_AS_IT_IS] = Field(default_factory=dict)
    """More keyword arguments for it."""
    top_k: TopK = 8
    response: ResponseMapping = Field(default_factory=ResponseMapping)
    expect: Facts = Field(default_factory=dict)
    checkout: str | None = None
    secrets: tuple[Variable, ...] = ()
    """The variables from which the function itself reads secrets."""


class RecordedSettings(_Target):
    kind: Literal["recorded"]
    path: str


TargetSettings = Annotated[
    LexicalSettings | Bm25Settings | HttpSettings | OpenAiSettings | PythonSettings | RecordedSettings,
    Field(discriminator="kind"),
]


def named_variables(settings: TargetSettings | ChatEndpoint) -> dict[str, bool]:
    """The environment variables that settings name, each with whether it is declared or named as a secret."""
    named: dict[str, bool] = {}
    for field, text in texts_in(settings.model_dump(exclude=NO_TEMPLATES)):
        for match in PLACEHOLDER.finditer(text):
            if (name := match[1].removeprefix(FROM_ENVIRONMENT)) != match[1]:
                names, value = (name, field, text[: match.start()].rstrip("= ")), os.environ.get(name, "")
                named[name] = named.get(name) or any(is_secret(each, value) for each in names)
    declared = [getattr(settings, "key_variable", None), *getattr(settings, "secrets", ())]
    return named | dict.fromkeys(filter(None, declared), True)


def secrets_of(settings: TargetSettings | ChatEndpoint) -> Secrets:
    """Raises if a variable is not set."""
    named = named_variables(settings)
    return Secrets(named, plain=[name for name, secret in named.items() if not secret])
