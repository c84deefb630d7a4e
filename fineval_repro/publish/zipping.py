"""An archive as one file, for a release page or Zenodo. The same archive always gives the same bytes."""

import json
import shutil
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from fineval_repro.files import scratch_path
from fineval_repro.records.names import INVENTORY, NOTES, SEAL

_UNIX = 3
_PLAIN_FILE = 0o100644 << 16


def zip_archive(archive: Path) -> Path:
    """Write `<archive>.zip` beside it, with the seal and notes/ if it has them."""
    listed = {*json.loads((archive / INVENTORY).read_bytes()), INVENTORY, SEAL}
    names = sorted(path.relative_to(archive).as_posix() for path in archive.rglob("*") if path.is_file())
    destination = archive.with_name(f"{archive.name}.zip")
    with scratch_path(archive.parent) as partial:
        with ZipFile(partial, "w") as zipped:
            for name in (name for name in names if name in listed or name.startswith(NOTES)):
                entry = ZipInfo(f"{archive.name}/{name}")
                entry.compress_type, entry.create_system, entry.external_attr = (
                    ZIP_DEFLATED,
                    _UNIX,
                    _PLAIN_FILE,
                )
                entry.file_size = (archive / name).stat().st_size
                with (archive / name).open("rb") as source, zipped.open(entry, "w") as copy:
                    shutil.copyfileobj(source, copy)
        partial.replace(destination)
    return destination
