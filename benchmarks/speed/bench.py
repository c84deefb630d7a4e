"""What every benchmark works with: the scratch folder, the real filings, the product and the peers."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.speed.processes import Finished, measure, require

CHECKOUT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).with_name("programs")
PEERS = Path(__file__).with_name("peers.txt")
RELEASED, RELEASED_COMMIT = "0.1.0", "20c45ff"


@dataclass(frozen=True)
class Bench:
    scratch: Path
    work: Path
    """Empty at the start of each round, so no round finds a store or a cache of the one before."""
    scale: float
    programs: Path = field(default=Path(sysconfig.get_path("scripts")))
    """Where fineval-repro and dvc are."""

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    @property
    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.pathsep.join([str(self.programs), os.environ["PATH"]]),
            "HOME": str(self.work / "home"),
            "LANG": "C.UTF-8",
            "FINEVAL_STORE": str(self.work / "store"),
            "DVC_SITE_CACHE_DIR": str(self.work / "dvc"),
            "DVC_NO_ANALYTICS": "1",
            **{f"GIT_{role}_NAME": "Benchmark" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "benchmark@example.invalid" for role in ("AUTHOR", "COMMITTER")},
        }

    def run(self, *command: object, cwd: Path | None = None, says: str = "") -> Finished:
        return measure(command, cwd or self.work, self.environment, says)

    def made_once(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder of inputs that is kept between runs. It is read here, so that it is in the page cache."""
        folder = self.scratch / "inputs" / name
        if not folder.exists():
            make(partial := self.work / f"{name}.partial")
            folder.parent.mkdir(exist_ok=True)
            partial.rename(folder)
            os.sync()
        for path in folder.rglob("*"):
            if path.is_file():
                with path.open("rb") as file:
                    while file.read(1 << 20):
                        pass
        return folder

    def data(self, pattern: str) -> list[Path]:
        folder = os.environ.get("FINEVAL_TEST_DATA", "")
        found = sorted(Path(folder).resolve().glob(pattern)) if folder else []
        require(found, f"Set FINEVAL_TEST_DATA to a folder that holds {pattern}.")
        return found

    def peer(self, program: str) -> Path:
        """A program in the peers' venv, which is made on first use."""
        venv = self.scratch / "peers"
        installed = venv / PEERS.name
        if not installed.exists() or installed.read_text() != PEERS.read_text():
            print("Installing the peers.", file=sys.stderr)
            measure([sys.executable, "-m", "venv", venv], self.work, os.environ)
            measure([venv / "bin/pip", "install", "--requirement", PEERS], self.work, os.environ)
            shutil.copy(PEERS, installed)
        return venv / "bin" / program

    def released(self) -> "Bench":
        """The same bench with the last release, installed from this repository's history on first use."""
        source = self.scratch / RELEASED_COMMIT
        if not (source / ".venv/runtime").exists():
            print(f"Installing {RELEASED}.", file=sys.stderr)
            shutil.rmtree(source, ignore_errors=True)
            measure(["git", "clone", "--quiet", CHECKOUT, source], self.work, os.environ)
            measure(["git", "checkout", "--quiet", RELEASED_COMMIT], source, os.environ)
            measure(["make", ".venv/runtime", f"PYTHON={sys.executable}"], source, os.environ)
        (self.work / RELEASED).mkdir(exist_ok=True)
        return replace(self, work=self.work / RELEASED, programs=source / ".venv/bin")
