"""The `targets:` section of params.yaml. docs/targets.md describes each setting."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self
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

from fineval_repro.cleaning import FROM_ENVIRONMENT, NAMES_A_SECRET
from fineval_repro.format.base import Label, Record
from fineval_repro.format.documents import Media

PLACEHOLDER = re.compile(r"\{(env\.\w+|[a-z_]+)\}")
# Settings that are sent as they are, braces and all.
NO_TEMPLATES = {"prompt", "options", "sampling"}
_QUERY_VALUES = ("question", "companies", "company", "company_ids", "as_of", "top_k")
_DOCUMENT_VALUES = (
    "document_id", "company", "company_id", "companies", "document_type", "period_end", "fiscal_year",
    "published_on", "filename", "text",
)  # fmt: skip
_USUAL_REQUEST: dict[str, JsonValue] = {
    "question": "{question}", "company_ids": "{companies}", "top_k": "{top_k}", "as_of": "{as_of}",
}  # fmt: skip
_SECRET_ADVICE = "params.yaml is published, so write {env.NAME} there and set that environment variable"


def placeholders(template: Any) -> Iterator[str]:
    """The names between braces, in text at any depth."""
    if isinstance(template, str):
        yield from PLACEHOLDER.findall(template)
    elif isinstance(template, dict | list | tuple):
        for part in template.values() if isinstance(template, dict) else template:
            yield from placeholders(part)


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
    for name, value in fields.items():
        if NAMES_A_SECRET.search(name) and "{env." not in value:
            raise ValueError(f"{name} looks like a secret: {_SECRET_ADVICE}")
    return fields


def _is_web_address(url: str) -> str:
    if not url.startswith(("http://", "https://", "{env.")):
        raise ValueError("it must start with http://, https:// or {env.NAME}")
    if "@" in urlsplit(url).netloc:
        raise ValueError(f"a password belongs in a header: {_SECRET_ADVICE}")
    _names_its_secrets(dict(parse_qsl(urlsplit(url).query)))
    return url


Url = Annotated[str, AfterValidator(_is_web_address)]
UrlPath = Annotated[str, StringConstraints(pattern=r"^/([^/].*)?$")]
Headers = Annotated[dict[str, str], _filled_from(), AfterValidator(_names_its_secrets)]
# Capitals only, so that a key pasted in place of its variable's name is refused.
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Z_][A-Z0-9_]*$")]
Expression = str  # JMESPath
Facts = dict[Expression, JsonValue]
TopK = Annotated[int, Field(ge=1, le=1000)]
RetrieverKind = Literal["lexical", "bm25"]


class LexicalSettings(Record):
    name: Label
    kind: Literal["lexical"]


class Bm25Settings(Record):
    name: Label
    kind: Literal["bm25"]
    top_k: TopK = 3


class OutsideSettings(Record):
    """Of a system that is called live, and so can be down."""

    name: Label
    keep_going: bool = False
    """Count every failed call as an error, even when the target seems down."""
    revision: Label | int | None = None
    """Change it to say that the system behind the same settings is now another."""


class ResponseMapping(Record):
    """Where each part of a response stands. Null means that it has none."""

    answer: Expression | None = "answer"
    citations: Expression | None = "citations"
    trace: Expression | None = "trace"
    model: Expression | None = "model"
    system_fingerprint: Expression | None = None
    finish_reason: Expression | None = None
    input_tokens: Expression | None = "usage.input_tokens"
    output_tokens: Expression | None = "usage.output_tokens"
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
    """A GET that lists what the server holds, to learn the fate of a request whose reply was lost."""

    path: Annotated[UrlPath, _filled_from("company", "company_id", "document_id")]
    items: Expression = "@"
    name: Expression
    """Of an item: what equals our company or document ID."""


class Readiness(Record):
    """A GET that is repeated after an upload until its reply has these facts."""

    path: Annotated[UrlPath, _filled_from("id", "company", "company_id", "document_id")]
    expect: Facts
    failed: Facts | None = None
    """Facts that show it never will."""


class LoadStep(Record):
    path: Annotated[UrlPath, _filled_from("company")]
    method: Literal["POST", "PUT"] = "POST"
    request: Annotated[dict[str, JsonValue], _filled_from("company")]
    id: Expression | None = "id"
    """Of the reply: the server's own ID. Null if it keeps ours."""
    expect: Facts = Field(default_factory=dict)
    find: Listing | None = None


class UploadStep(LoadStep):
    path: Annotated[UrlPath, _filled_from(*_DOCUMENT_VALUES)]
    request: Annotated[dict[str, JsonValue], _filled_from(*_DOCUMENT_VALUES)]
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
    request: Annotated[dict[str, JsonValue], _filled_from(*_QUERY_VALUES)] = Field(_USUAL_REQUEST)
    top_k: TopK = 8
    response: ResponseMapping = Field(default_factory=ResponseMapping)
    expect: Facts = Field(default_factory=dict)
    checkout: str | None = None
    version: Version | None = None
    start: Annotated[tuple[str | int, ...], _filled_from("port", "state")] = ()
    start_environment: Annotated[
        dict[str, str], _filled_from("port", "state"), AfterValidator(_names_its_secrets)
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


class Prices(Record):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


class ChatEndpoint(Record):
    """A model behind an OpenAI-compatible API."""

    url: Annotated[Url, _filled_from()]
    """The base, such as https://api.openai.com/v1."""
    model: Label
    key_variable: Variable | None = None
    headers: Headers = Field(default_factory=dict)
    prices: Prices | None = None
    sampling: dict[str, JsonValue] = Field({"temperature": 0})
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
    function: Annotated[str, StringConstraints(pattern=r"^\w+(\.\w+)*:\w+$")]
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """More keyword arguments for it."""
    top_k: TopK = 8
    response: ResponseMapping = Field(default_factory=ResponseMapping)
    expect: Facts = Field(default_factory=dict)
    checkout: str | None = None
    secrets: tuple[Variable, ...] = ()
    """The variables from which the function itself reads secrets."""


class RecordedSettings(Record):
    name: Label
    kind: Literal["recorded"]
    path: str


TargetSettings = Annotated[
    LexicalSettings | Bm25Settings | HttpSettings | OpenAiSettings | PythonSettings | RecordedSettings,
    Field(discriminator="kind"),
]


def secret_variables(settings: TargetSettings | ChatEndpoint) -> list[str]:
    """The names of the environment variables whose values must never be stored or shown."""
    names = {
        name.removeprefix(FROM_ENVIRONMENT)
        for name in placeholders(settings.model_dump(exclude=NO_TEMPLATES))
        if name.startswith(FROM_ENVIRONMENT)
    }
    if isinstance(settings, ChatEndpoint) and settings.key_variable:
        names.add(settings.key_variable)
    if isinstance(settings, PythonSettings):
        names.update(settings.secrets)
    return sorted(names)
