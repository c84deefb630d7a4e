"""When two calls are to the same system, and which of a system's stored calls a run takes.

A system is all that can change a reply. Its key covers what is known before any call. What a function uses is
known only afterwards, so that is recorded with each generation and checked again here.
"""

import ipaddress
import os
import re
import socket
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import product, starmap
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from fineval_repro import versions
from fineval_repro.cleaning import FROM_ENVIRONMENT, read_variable
from fineval_repro.errors import InputError
from fineval_repro.format.base import Record
from fineval_repro.format.calls import CallId, Query, SystemDetails, TargetFacts
from fineval_repro.format.hashing import fingerprint, keyed_hash, sha256_file
from fineval_repro.format.target_settings import (
    NO_TEMPLATES,
    PLACEHOLDER,
    ChatEndpoint,
    HttpSettings,
    OpenAiSettings,
    OutsideSettings,
    PythonSettings,
    RecordedSettings,
    ResponseMapping,
    TargetSettings,
    named_variables,
    placeholders,
)
from fineval_repro.parsing import hash_user_file
from fineval_repro.store.calls import (
    ASIDE,
    Generation,
    Generations,
    Unidentified,
    call_address,
    query_addresses,
)
from fineval_repro.store.uses import get_addresses, put_addresses
from fineval_repro.targets.base import Context
from fineval_repro.targets.checkouts import checkout_content, describe_checkout
from fineval_repro.targets.dependencies import Dependencies

Queries = Callable[[], Mapping[str, Query]]

_TIMING: dict[str, Literal["http", "recorded"]] = {"http": "http", "openai": "http", "recorded": "recorded"}
_PUBLIC_SETTINGS = ("method", "retriever", "top_k")
_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")
_CODE_IN_WORDS = {
    "checkout": "its checkout", "address": "its address", "scripts": "a script of `start`",
    "built_in": "our own code for it", "version": "its version",
}  # fmt: skip
# They say where something lies, or how a reply is waited for, read or priced. None can change a reply.
_UPLOAD_CHECKS = dict.fromkeys(("id", "expect", "find", "ready"), True)
_NOT_THE_SYSTEM: Any = {
    **dict.fromkeys(("name", "path", "checkout", "version", "key_variable", "secrets"), True),
    **dict.fromkeys(("keep_going", "start_timeout", "response", "expect", "prices"), True),
    "ingest": {"health": True, "timeout": True, "company": _UPLOAD_CHECKS, "document": _UPLOAD_CHECKS},
}


def system_key(settings: TargetSettings, context: Context, version: Any) -> str:
    corpus = context.corpus.identity if is_given_corpus(settings) else None
    return fingerprint(
        [_requesting(settings), system_variables(settings), code_behind(settings, context), corpus, version]
    )


def _requesting(settings: Record) -> dict[str, Any]:
    # Without the nulls, a later version can add a setting and leave every key as it is.
    return settings.model_dump(mode="json", exclude=_NOT_THE_SYSTEM, exclude_none=True)


def is_given_corpus(settings: TargetSettings) -> bool:
    """False for a function, which shows only when it is loaded whether it takes the corpus."""
    if isinstance(settings, HttpSettings):
        return settings.ingest is not None
    return (
        bool(settings.retriever)
        if isinstance(settings, OpenAiSettings)
        else settings.kind in versions.BUILT_IN_TARGETS
    )


def system_variables(settings: TargetSettings | ChatEndpoint) -> dict[str, str]:
    """The values of the variables that settings name, but for secrets: another key is not another system."""
    templates = {name: part for name, part in _requesting(settings).items() if name not in NO_TEMPLATES}
    # A variable that gives the address counts as code, without its query.
    templates["url"] = re.sub(f"^{PLACEHOLDER.pattern}", "", templates.get("url", ""))
    used = placeholders(templates)
    plain = (name for name, secret in named_variables(settings).items() if not secret)
    return {name: read_variable(name) for name in plain if FROM_ENVIRONMENT + name in used}


def address_from_environment(url: str) -> str | None:
    """The server's address, where a variable gives it. Its query may hold a key, and is left out."""
    found = PLACEHOLDER.match(url)
    return read_variable(found[1].removeprefix(FROM_ENVIRONMENT)).partition("?")[0] if found else None


def code_behind(settings: TargetSettings, context: Context) -> dict[str, Any]:
    """What can change without a change to the settings, and can be seen without a call."""
    root = context.root
    code: dict[str, Any] = {}
    if isinstance(settings, HttpSettings | PythonSettings) and settings.checkout:
        code["checkout"] = checkout_content(root / settings.checkout, context.is_no_part_of_system)
        if code["checkout"] is None:
            raise InputError(
                f"The checkout {settings.checkout} of {settings.name} is no folder with a git commit.",
                hint="Clone or commit it there, or remove `checkout:` from params.yaml.",
            )
    if isinstance(settings, HttpSettings | OpenAiSettings):
        code["address"] = address_from_environment(settings.url)
    if isinstance(settings, HttpSettings):
        scripts = [root / str(word) for word in settings.start if str(word).endswith(_SCRIPTS)]
        code["scripts"] = [sha256_file(script) for script in scripts if script.is_file()]
    elif isinstance(settings, PythonSettings):
        code["source"] = (
            None if settings.name in context.functions else sha256_file(_source_file(settings, root))
        )
    elif isinstance(settings, RecordedSettings):
        code["answers"] = hash_user_file(root / settings.path)
    elif isinstance(settings, OpenAiSettings):
        retriever = versions.BUILT_IN_TARGETS.get(settings.retriever or "", "0")
        code["built_in"] = f"{versions.TARGET_PROMPTS}.{retriever}"
    else:
        code["built_in"] = versions.BUILT_IN_TARGETS[settings.kind]
    return code


def describe_target(settings: TargetSettings, code: Mapping[str, Any], secret: bytes | None) -> TargetFacts:
    """What an archive says of a target. Unlike a system's key, it covers the name and the reading too.

    With no `secret` it is as format 1 had it.
    """
    chosen = settings.model_dump(mode="json", exclude={"keep_going", "start_timeout"}, exclude_none=True)
    # Left out while they are as usual, so that a hash is still the one that 0.1.0 gave these settings.
    for name in ("error", "cached_tokens", "total_tokens") if "response" in chosen else ():
        if (where := chosen["response"].pop(name, None)) != ResponseMapping.model_fields[name].default:
            chosen["response"][name] = where
    code = {name: part for name, part in code.items() if part}
    hidden = secret if code.keys() & {"checkout", "answers", "address"} else None
    try:
        settings_sha256 = fingerprint(chosen)
    except ValueError as error:
        raise InputError(f"The settings of {settings.name} cannot be written as JSON: {error}.") from error
    return TargetFacts(
        name=settings.name,
        kind=settings.kind,
        timing=_TIMING.get(settings.kind, "in_process"),
        gives_answers=not isinstance(settings, HttpSettings | PythonSettings)
        or bool(settings.response.answer),
        settings_sha256=settings_sha256,
        code_sha256=fingerprint(code) if code and not hidden else None,
        code_hmac=keyed_hash(hidden, fingerprint(code).encode()) if hidden else None,
        settings={name: chosen[name] for name in _PUBLIC_SETTINGS if secret and name in chosen},
    )


def _source_file(settings: PythonSettings, root: Path) -> Path:
    """Found as `import` would find it from the project's folder, but with none of its code run."""
    module = settings.function.partition(":")[0]
    top, *inner = module.split(".")
    PathFinder.invalidate_caches()
    spec = PathFinder.find_spec(top, [str(root), *sys.path]) or find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    if not spec or not spec.origin or not spec.has_location:
        raise InputError(
            f"The target {settings.name} names the module {module}, which cannot be found.",
            hint=f"Put {module.replace('.', '/')}.py beside params.yaml, or install it beside fineval-repro.",
        )
    return Path(spec.origin)


def _code_in_words(name: str, settings: TargetSettings, context: Context) -> str:
    if name == "source" and isinstance(settings, PythonSettings):
        return os.path.relpath(_source_file(settings, context.root), context.root)
    return settings.path if isinstance(settings, RecordedSettings) else _CODE_IN_WORDS[name]


def _flat(settings: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{above}{name}.")
        elif value is not None:
            yield above + name, value


def is_this_machine(host: str) -> bool:
    """No name is looked up."""
    if (
        re.fullmatch(r"(.+\.)?localhost\.?|host\.docker\.internal", host)
        or host == socket.gethostname().lower()
    ):
        return True
    with suppress(ValueError, OSError):
        address = ipaddress.ip_address(host)
        if not address.is_loopback:
            # Only an address of our own can be bound. Nothing is sent.
            with socket.socket(socket.AF_INET6 if address.version == 6 else socket.AF_INET) as probe:
                probe.bind((host, 0))
        return True
    return False


def _is_named_by_user(settings: TargetSettings) -> bool:
    return any(getattr(settings, name, None) is not None for name in ("checkout", "version", "revision"))


def ways_to_identify(settings: TargetSettings) -> str | None:
    if _is_named_by_user(settings):
        return None
    ways = {"http": "`version`, `checkout` or `revision`", "python": "`checkout` or `revision`"}
    return ways.get(settings.kind, "`revision`")


class System:
    """One system in one run, with the targets that it stands behind. Mostly that is one."""

    generation: Generation
    """Set by `begin`."""

    def __init__(
        self, key: str, version: Any, targets: Sequence[TargetSettings], context: Context, queries: Queries
    ) -> None:
        self.key, self.targets, self._context, self.queries = key, targets, context, queries
        self.version = version
        self.names = [target.name for target in targets]
        self.is_outside = isinstance(targets[0], OutsideSettings)
        secrets = targets[0].secrets if isinstance(targets[0], PythonSettings) else ()
        self.dependencies = Dependencies(context, key, secrets)

    @cached_property
    def generations(self) -> Generations:
        return Generations(self._context.store, self.key)

    @cached_property
    def query_addresses(self) -> dict[str, str]:
        """By case ID."""
        return self.addresses_of(self.queries())

    def addresses_of(self, queries: Mapping[str, Query]) -> dict[str, str]:
        if isinstance(self.targets[0], RecordedSettings):
            return query_addresses({case_id: case_id.encode() for case_id in queries})
        told = {case_id: query.model_dump_json(exclude_defaults=True) for case_id, query in queries.items()}
        return query_addresses({case_id: text.encode() for case_id, text in told.items()})

    def address(self, call: CallId) -> str:
        return call_address(
            self.query_addresses[call.case_id], self.names.index(call.target) + 1, call.repeat
        )

    def owed(self, *targets: str) -> Iterator[str]:
        """The address of every call that the run needs of these targets, or else of all."""
        twins = [self.names.index(target) + 1 for target in targets or self.names]
        repeats = range(1, self._context.run.repeats + 1)
        return starmap(call_address, product(self.query_addresses.values(), twins, repeats))

    def public_hash(self, detail: str) -> str:
        """Of its key and `detail`. It is keyed, since the plain key could confirm a guess at a variable."""
        return keyed_hash(self._context.secret, f"{self.key} {detail}".encode())

    def unchanged(self) -> list[Generation]:
        """The generations whose dependencies are all as they were: those of the very same system."""
        return [each for each in self.generations.values() if not self.dependencies.first_change(each)]

    def current(self) -> Generation | None:
        """The generation that a run takes: the project's own highest, or else the highest of any."""
        project = self._context.project
        ranked = [each for each in self.unchanged() if not each.is_aside]
        if len({each.number for each in ranked}) < len(ranked):
            # Two people have each begun one. Both take the fuller, once their stores are merged.
            ranked.sort(
                key=lambda each: (-sum(map(each.calls.catch_up().is_settled, self.owed())), each.name)
            )
        ranked.sort(key=lambda each: (project not in each.projects, -each.number))
        # Answers that the project has since asked for again are no longer taken for the system's.
        ranked = [each for each in ranked if project in each.projects][:1] or ranked
        return next(filter(self._may_use, ranked), None)

    def begin(self, *, fresh: bool) -> None:
        """Choose the generation and record that, before any call."""
        if not fresh and (current := self.current()):
            self.generation = current
            current.note(self._context.project)
            return
        number = 1 + max((each.number for each in self.unchanged()), default=0)
        unidentified = self.why_unidentified()
        # Where the key says it all, two people's generations of one number are one, and merge.
        is_shared = not unidentified and not isinstance(self.targets[0], PythonSettings)
        name = str(number) if is_shared else f"{number}-{os.urandom(6).hex()}"
        self.generation = self.generations.get_or_add(name, number)
        self.found_unidentified(unidentified)
        self.generation.note(self._context.project)

    def begin_aside(self) -> None:
        """For calls that are only to be looked at. They replace none, and count among the other calls."""
        self.generation = self.generations.get_or_add(ASIDE + os.urandom(6).hex(), 0)
        self.generation.note(self._context.project)

    def is_unidentified(self) -> bool:
        own = (each for each in self.unchanged() if self._context.project in each.projects)
        return bool(self.why_unidentified()) or any(each.unidentified for each in own)

    def details(self, generation: Generation | None) -> SystemDetails:
        settings, context = self.targets[0], self._context
        code = code_behind(settings, context) | {"version": self.version}
        parts = {
            _code_in_words(name, settings, context): fingerprint(part) for name, part in code.items() if part
        }
        for name, value in system_variables(settings).items():
            parts[f"the variable {name}"] = keyed_hash(context.secret, os.fsencode(value))
        if is_given_corpus(settings):
            parts["the corpus"] = context.corpus.identity
        read = self.dependencies.read_by(generation) if generation else {}
        return SystemDetails(settings=dict(_flat(_requesting(settings))), parts=read | parts)

    def why_unidentified(self) -> str | None:
        """As far as the settings show. What a function does is seen only in its calls."""
        settings = self.targets[0]
        if settings.name in self._context.functions:
            return "it is a function of this process"
        if _is_named_by_user(settings):
            return None
        if isinstance(settings, ChatEndpoint):
            host = urlsplit(address_from_environment(settings.url) or settings.url).hostname
            return "it is a model on this machine" if is_this_machine(host or "") else None
        return "a server can change behind its URL" if isinstance(settings, HttpSettings) else None

    def found_unidentified(self, because: str | None) -> None:
        """From now on the generation serves this project and run alone, unless the user names the system."""
        is_settled = self.generation.unidentified or self.generation.is_aside
        if because and not is_settled and not _is_named_by_user(self.targets[0]):
            commit = describe_checkout(self._context.root).commit
            facts = self.as_unidentified(because, self.owed(), commit)
            self.generation.note(self._context.project, unidentified=facts)

    def as_unidentified(self, because: str, owed: Iterable[str], commit: str | None) -> Unidentified:
        listed = put_addresses(self._context.store, owed)
        return Unidentified(because=because, project=self._context.project, commit=commit, owed=listed)

    def _may_use(self, generation: Generation) -> bool:
        facts = generation.unidentified
        return facts is None or (
            facts.project == self._context.project
            and get_addresses(self._context.store, facts.owed).issuperset(self.owed())
        )

    def why_none_serves(self) -> str | None:
        own = [each for each in self.generations.values() if self._context.project in each.projects]
        if not (own := [each for each in own if not each.is_aside]):
            return None
        if change := self.dependencies.first_change(own[-1]):
            return f"since {change} changed"
        ways = ways_to_identify(self.targets[0])
        return (
            "since there are new calls to make and it is unidentified, so that old and new answers cannot be "
            "mixed" + (f". A {ways} in its settings would have spared the rest" if ways else "")
        )
