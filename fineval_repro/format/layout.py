"""Which stages an archive holds, what each is built on, and which files each may have."""

from typing import Any

from fineval_repro.format import calls, documents, grades, keys, scores
from fineval_repro.format.base import PrivateFile, PublicFile, StageName

INPUTS: dict[StageName, tuple[StageName, ...]] = {
    "fetch": (),
    "normalize": ("fetch",),
    "queries": (),
    "keys": ("normalize", "queries"),
    "ingest": ("normalize",),
    "run": ("ingest", "queries"),
    "score": ("keys", "run"),
    "grades": ("run",),
    "judge": ("run",),
}
OPTIONAL_STAGES: tuple[StageName, ...] = ("grades", "judge")

# A file is declared beside its model; this gathers the declarations.
_DECLARED = [value for module in (documents, keys, calls, scores, grades) for value in vars(module).values()]
PUBLIC_FILES: dict[str, PublicFile[Any]] = {f.path: f for f in _DECLARED if isinstance(f, PublicFile)}
PRIVATE_FILES: dict[str, PrivateFile[Any]] = {f.path: f for f in _DECLARED if isinstance(f, PrivateFile)}
