"""The manifest of a stage's folder. It is checked against its schema whenever it is read or written."""

import json
from typing import Literal, TypeVar, get_args

from pydantic import AwareDatetime, Field, ValidationError

from fineval_repro.errors import InputError
from fineval_repro.format.base import GitId, Label, PublishOption, Record, Sha256, StageName
from fineval_repro.format.hashing import stage_digest
from fineval_repro.parsing import explain

Format = Literal["fineval-repro/1", "fineval-repro/2"]
FORMATS: tuple[Format, ...] = get_args(Format)
FORMAT = FORMATS[-1]
# Format 1 declared no measures, and always had these.
FORMAT_1_MEASURES = (
    "passed", "incorrect", "errors", "uncertain", "sourced_but_wrong", "cite_valid", "page_valid",
    "quotes_found", "rules_met", "declined_rightly", "declined_wrongly", "too_high", "scale_slips",
    "page_in_top_k", "recall", "characters", "precision", "mrr", "ndcg", "coverage", "time_leaks",
    "scope_companies", "scope_periods", "scope_dates", "scope_document_types", "trace_required",
    "trace_forbidden", "trace_order", "trace_calls", "trace_arguments", "jaccard", "rbo", "quality_range",
    "steady", "flexible", "unstable", "always_wrong", "human_passed", "scorer_passed", "best_passed",
    "wrong_caught", "waved_through", "waved_through_sourced", "right_rejected", "judge_preferred",
    "latency_ms", "latency_p95_ms", "input_tokens", "output_tokens", "cost_usd",
)  # fmt: skip

_RELEASES: dict[str | None, str] = {"0.1.0": "20c45ff"}

# Free text, such as a URL, a prompt or a command, is recorded only as a fingerprint.
Setting = bool | int | float | Label | None


class Checkout(Record):
    state: Literal["clean", "dirty", "unavailable"]
    commit: GitId | None = None
    tree: GitId | None = None
    changes_sha256: Sha256 | None = None
    """Only in format 1. It could confirm a guess at an untracked file."""


class Manifest(Record):
    format: Format
    stage: StageName
    digest: Sha256
    """The RFC 8785 fingerprint of `stage`, `files` and `inputs`."""
    files: dict[str, Sha256]
    inputs: dict[StageName, Sha256]
    input_manifests: dict[StageName, Sha256] = Field(default_factory=dict)
    """Equal content may be made at several commits. These hashes say which making each input was."""
    settings: dict[Label, Setting]
    versions: dict[Label, Label]
    started_at: AwareDatetime
    finished_at: AwareDatetime
    project: Checkout
    checkouts: dict[Label, Checkout]
    """Of the targets that name one."""

    @property
    def format_number(self) -> int:
        return FORMATS.index(self.format) + 1


class PublicExport(Manifest):
    """Export's manifest. Its files are the summary and the original inventory; its inputs, every stage."""

    archive_id: Label
    name: Label
    published: tuple[PublishOption, ...]
    withheld: tuple[str, ...]
    """The paths that are in the original inventory and not in the archive."""
    measures: tuple[Label, ...] = FORMAT_1_MEASURES
    """Those that the summary was computed with. A measure's definition never changes under its name."""
    tool: Checkout | None = None
    """The commit of fineval-repro itself."""
    report_code: Sha256 | None = None
    """The fingerprint of the code that drew the pages."""

    def tool_commit(self, version: str | None) -> str | None:
        """Of the fineval-repro that made a stage with this version."""
        is_ours = self.tool is not None and version == self.versions.get("fineval-repro")
        return (self.tool.commit if self.tool and is_ours else None) or _RELEASES.get(version)


M = TypeVar("M", bound=Manifest)


def dump_manifest(manifest: Manifest) -> bytes:
    data = manifest.as_file()
    load_manifest(data, type(manifest), f"the new {manifest.stage} manifest")
    return data


def require_known_format(found: object, where: str) -> None:
    if found not in FORMATS:
        raise InputError(
            f"{where} has the format {found!r:.60}, and this version reads up to {FORMAT!r}.",
            hint="Use the version of fineval-repro that wrote it, or a later one.",
        )


def load_manifest(data: bytes, model: type[M], where: str) -> M:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {error}.") from error
    if isinstance(value, dict):
        require_known_format(value.get("format", FORMAT), where)
    try:
        manifest = model.model_validate_json(data, strict=True)
    except ValidationError as error:
        raise InputError(f"{where} does not match its schema.", problems=explain(error)) from error
    if manifest.digest != stage_digest(manifest.stage, manifest.files, manifest.inputs):
        raise InputError(f"{where} has a digest that does not follow from its files and inputs.")
    return manifest
