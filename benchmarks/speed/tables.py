"""The targets, and results as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from benchmarks.speed.bench import RELEASED
from benchmarks.speed.processes import Cost
from benchmarks.speed.results import Result

MEMORY_LIMIT_MIB = 500
# Growth counts as faster than the job's only past this factor, since timings vary.
NOISE = 1.2


class Target(NamedTuple):
    work: str
    against: str
    benchmark: str
    theirs: str
    kind: Literal["faster", "within", "memory", "MiB", "added ms"]
    bound: float
    ours: str = "ours"


def _released(work: str, benchmark: str, cost: str, bound: float) -> Target:
    return Target(work, RELEASED, f"release-{benchmark}", f"{cost}, released", "faster", bound, cost)


TARGETS = (
    Target("`dvc repro`, 10,000 cases", "Inspect", "repro-10000", "inspect", "faster", 10),
    Target("its memory", "Inspect", "repro-10000", "inspect", "memory", 0.5),
    Target("`dvc repro`, 1,000 cases", "Inspect", "repro-1000", "inspect", "faster", 4),
    Target("`run`, 10,000 x 100 ms, 256 at once", "the ideal", "concurrency", "ideal", "within", 1.3, "run"),
    Target("its whole `dvc repro`", "Inspect", "concurrency", "inspect", "faster", 2),
    Target("`try --limit 5`", "Inspect", "try", "inspect", "faster", 3),
    Target("`dvc repro`, 1 of 10,000 questions edited", "Inspect, cached", "edit", "inspect", "faster", 10),
    Target("`dvc repro`, nothing changed", "DVC's own no-op", "no-op", "dvc", "within", 2),
    Target("the same, 1M calls stored", "none", "store", "repro before", "within", 1.3, "repro after"),
    Target("`status`, the same", "none", "store", "status before", "within", 1.3, "status after"),
    Target("a call's recorded latency", "`requests.Session`", "latency", "session", "added ms", 0.3),
    _released("`run`, `recorded`, 100,000 cases", "recorded", "run", 3),
    _released("`run`, `python`, 100,000 cases", "python", "run", 3),
    _released("`run`, `bm25`, 10,000 cases", "bm25", "run", 2),
    _released("`verify`, 100,000 cases", "recorded", "verify", 2),
    _released("`report`, the same", "recorded", "report", 3),
    _released("`compare`, the same", "recorded", "compare", 3),
    _released("`grade`, 100,000 answers", "grade", "grade", 1),
    Target("its memory", RELEASED, "release-grade", "grade, released", "MiB", 150, "grade"),
    Target("`verify`, 2 GB in 1 MB files", "openssl, 2 cores", "verify-large", "openssl", "faster", 0.7),
    Target("full audit of the signed demo", "model_signing", "verify-signed", "model_signing", "faster", 1),
    Target("`normalize`, 74 PDFs", "pypdfium2, one core", "normalize-pdf", "pdfium", "faster", 1.8),
    Target("`normalize`, 36 HTML filings", "BeautifulSoup", "normalize-html", "soup", "faster", 8),
    Target("`normalize`, one PDF added", "the first time", "normalize-pdf", "ours", "faster", 15, "again"),
)  # fmt: skip


def markdown(results: dict[str, Result]) -> str:
    compared = {target.benchmark for target in TARGETS}
    families: dict[str, dict[str, Result]] = {}
    for name, result in results.items():
        if name not in compared:
            families.setdefault(name.partition("-")[0], {})[name] = result
    tables = [
        _table(("Work", "Against", "Ours", "Theirs", "Ratio", "Target", "Result"), _comparisons(results)),
        *(_growth_table(family) for family in families.values()),
        _table(
            ("Benchmark", "Rounds", "Size", "Load before, after", "Commit"),
            (
                (name, str(r.rounds), f"{r.scale:.0%}", f"{r.load[0]:.1f}, {r.load[1]:.1f}", r.commit)
                for name, r in results.items()
            ),
        ),
    ]
    return "\n\n".join(filter(None, [*tables, *dict.fromkeys(r.machine for r in results.values())]))


def _comparisons(results: dict[str, Result]) -> Iterator[Sequence[str]]:
    for target in TARGETS:
        if result := results.get(target.benchmark):
            ours, theirs = result.costs[target.ours], result.costs[target.theirs]
            ratio, wanted, is_met = _judge(target, ours, theirs)
            verdict = "reduced size" if result.scale != 1 else "met" if is_met else "**missed**"
            yield target.work, target.against, _shown(ours), _shown(theirs), ratio, wanted, verdict


def _judge(target: Target, ours: Cost, theirs: Cost) -> tuple[str, str, bool]:
    bound = target.bound
    match target.kind:
        case "faster":
            ratio = theirs.seconds / ours.seconds
            return f"{ratio:.2f}x the speed", f"at least {bound:g}x", ratio >= bound
        case "within":
            ratio = ours.seconds / theirs.seconds
            return f"{ratio:.2f}x the time", f"at most {bound:g}x", ratio <= bound
        case "memory":
            ratio = ours.mib / theirs.mib if ours.mib and theirs.mib else float("nan")
            return f"{ratio:.2f}x the memory", f"at most {bound:g}x", ratio <= bound
        case "MiB":
            return f"{ours.mib:.0f} MiB", f"under {bound:g} MiB", ours.mib is not None and ours.mib < bound
        case "added ms":
            added = 1000 * (ours.seconds - theirs.seconds)
            return f"{added:+.2f} ms", f"under {bound:g} ms", added < bound


def _growth_table(family: dict[str, Result]) -> str:
    """One column for each size. Growth is between the two largest."""
    job = [int(name.partition("-")[2] or 1) * result.scale for name, result in family.items()]
    rows = []
    for command in next(iter(family.values())).costs:
        costs = [result.costs[command] for result in family.values()]
        growth, faults = "", []
        if len(costs) > 1:
            small, large = costs[-2:]
            ratios = [large.seconds / small.seconds]
            if small.mib and large.mib:
                ratios.append(large.mib / small.mib)
            growth = ", ".join(f"{ratio:.1f}x" for ratio in ratios)
            if max(ratios) > NOISE * job[-1] / job[-2]:
                faults.append("**outgrows the job**")
        if any((cost.mib or 0) > MEMORY_LIMIT_MIB for cost in costs):
            faults.append(f"**over {MEMORY_LIMIT_MIB} MiB**")
        rows.append((command, *map(_shown, costs), growth, ", ".join(faults)))
    heading = f"Time, memory at {job[-1] / job[-2]:g}x the job" if len(job) > 1 else "Growth"
    return _table(("Command", *family, heading, "Faults"), rows)


def _shown(cost: Cost) -> str:
    time = f"{cost.seconds * 1000:.2f} ms" if cost.seconds < 0.01 else f"{cost.seconds:.2f} s"
    return f"{time}, {cost.mib:.0f} MiB" if cost.mib else time


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if len(lines) > 2 else ""
