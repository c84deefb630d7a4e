"""The manifest that describes every stage's folder."""

from typing import Annotated, Final, Literal

from pydantic import AwareDatetime, StringConstraints

from fineval_repro.records.base import Label, PublishOption, Record, Sha256, StageName

FORMAT: Final = "fineval-repro/1"

GitId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$", max_length=64)]
# Free text, such as a URL, a prompt or a command, is recorded only as a fingerprint.
Setting = bool | int | float | Label | None


class Checkout(Record):
    state: Literal["clean", "dirty", "unavailable"]
    commit: GitId | None = None
    tree: GitId | None = None
    changes_sha256: Sha256 | None = None
    """Of the uncommitted changes, so that two dirty states can be told apart."""


class Manifest(Record):
    format: Literal["fineval-repro/1"]
    stage: StageName
    digest: Sha256
    """The RFC 8785 fingerprint of `stage`, `files` and `inputs`."""
    files: dict[str, Sha256]
    inputs: dict[StageName, Sha256]
    settings: dict[Label, Setting]
    versions: dict[Label, Label]
    started_at: AwareDatetime
    finished_at: AwareDatetime
    project: Checkout
    checkouts: dict[Label, Checkout]
    """Of the targets that name one."""


class PublicExport(Manifest):
    """Export's manifest. Its files are the summary and the original inventory; its inputs, every stage."""

    archive_id: Label
    name: Label
    published: tuple[PublishOption, ...]
    withheld: tuple[str, ...]
    """The paths that are in the original inventory and not in the archive."""
