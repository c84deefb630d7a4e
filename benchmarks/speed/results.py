"""A benchmark's medians, saved as JSON with the conditions under which they were taken."""

import json
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Self

import psutil

from benchmarks.speed.bench import CHECKOUT, PEERS, Bench
from benchmarks.speed.processes import Cost, Costs

Round = Callable[[Bench], Costs]
"""Runs each side once, so the sides take turns as rounds repeat."""


@dataclass(frozen=True)
class Result:
    costs: Costs
    rounds: int
    scale: float
    load: tuple[float, float]
    commit: str
    machine: str

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(asdict(self), indent=2))

    @classmethod
    def read(cls, path: Path) -> Self:
        saved = json.loads(path.read_text())
        return cls(**saved | {"costs": {name: Cost(*cost) for name, cost in saved["costs"].items()}})


def take_medians(one_round: Round, rounds: int, scratch: Path, scale: float) -> Result:
    load_before, taken = os.getloadavg()[0], []
    commit = _printed("git", "-C", str(CHECKOUT), "describe", "--always", "--dirty")
    for _ in range(rounds):
        with TemporaryDirectory(prefix="round-", dir=scratch) as work:
            taken.append(one_round(Bench(scratch, Path(work), scale)))
    costs = {name: _median([each[name] for each in taken]) for name in taken[0]}
    return Result(costs, rounds, scale, (load_before, os.getloadavg()[0]), commit, _machine())


def _median(costs: list[Cost]) -> Cost:
    peaks = [cost.mib for cost in costs if cost.mib]
    return Cost(median(cost.seconds for cost in costs), median(peaks) if peaks else None)


def _machine() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    versions = [
        f"Python {platform.python_version()}",
        f"DVC {version('dvc')}",
        *(line.replace("==", " ") for line in PEERS.read_text().splitlines() if "==" in line),
        *(
            " ".join(_printed(*command).split()[:2])
            for command in (("openssl", "version"), ("chromium", "--version"))
            if shutil.which(command[0])
        ),
    ]
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux. {', '.join(versions)}."
    )


def _printed(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
