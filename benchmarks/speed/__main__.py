"""Time fineval-repro on Linux, and print Markdown tables.

`peers` is the table of targets, and the default. `wide` is every command as the job grows.
A name's first word, such as `verify` or `cases`, picks all that start with it.
FINEVAL_TEST_DATA names a folder with financebench/ and edgar/. openssl and chromium come from PATH.
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.speed import auditing, extraction, importing, pipeline, release, wide
from benchmarks.speed.processes import BenchmarkError
from benchmarks.speed.results import Result, Round, take_medians
from benchmarks.speed.tables import markdown

# Each with its number of rounds, which is small where a round takes minutes.
PEERS: dict[str, tuple[Round, int]] = {
    "verify-large": (auditing.large_files, 5),
    "verify-signed": (auditing.signed_demo, 5),
    "repro-1000": (partial(pipeline.whole_repro, size=1000), 3),
    "repro-10000": (partial(pipeline.whole_repro, size=10_000), 1),
    "concurrency": (pipeline.concurrent_calls, 1),
    "try": (pipeline.trial, 5),
    "edit": (pipeline.one_edit, 1),
    "store": (pipeline.full_store, 1),
    **{
        f"release-{each.__name__}": (each, 1)
        for each in (release.recorded, release.python, release.bm25, release.grade)
    },
    "latency": (pipeline.added_latency, 3),
    "normalize-pdf": (extraction.pdfs, 1),
    "normalize-html": (extraction.html, 3),
    "no-op": (pipeline.nothing_changed, 3),
}
WIDE: dict[str, tuple[Round, int]] = {
    "startup": (wide.startup, 3),
    **{
        f"{family.__name__}-{size}": (partial(family, size=size), 1)
        for family, sizes in (
            (wide.cases, (100, 10_000, 100_000)),
            (wide.targets, (100, 10_000, 100_000)),
            (wide.filings, (2, 74, 740)),
            (wide.archives, (2, 20, 200)),
            (importing.logs, (10_000, 100_000)),
        )
        for size in sizes
    },
}
BENCHMARKS = PEERS | WIDE


def main() -> int:
    options = _options()
    scratch, results, failed = options.scratch.resolve(), {}, False
    scratch.mkdir(parents=True, exist_ok=True)
    # Kept apart by size, so that a trial never replaces a full result.
    saved = scratch / ("results" if options.scale == 1 else f"results-{options.scale:g}")
    for name, (one_round, rounds) in BENCHMARKS.items():
        if _words_for(name).isdisjoint(options.names):
            continue
        path = saved / f"{name}.json"
        if not options.saved:
            print(f"Measuring {name}.", file=sys.stderr)
            path.unlink(missing_ok=True)
            try:
                take_medians(one_round, options.rounds or rounds, scratch, options.scale).save(path)
            except (BenchmarkError, FileNotFoundError) as error:
                print(f"{name} failed: {error}", file=sys.stderr)
                failed = True
        if path.exists():
            results[name] = Result.read(path)
    print(markdown(results) or "No results.")
    return int(failed)


def _words_for(name: str) -> set[str]:
    return {name, name.partition("-")[0], "peers" if name in PEERS else "wide"}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", default=["peers"], metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument(
        "--scratch",
        type=Path,
        default=os.environ.get("FINEVAL_BENCH") or user_cache_path("fineval-repro-benchmarks"),
        help="keeps peers, inputs and results between runs (default: FINEVAL_BENCH, or %(default)s)",
    )
    parser.add_argument("--rounds", type=int, help="in place of each benchmark's own number")
    parser.add_argument("--scale", type=float, default=1, help="shrink the inputs for a trial, as in 0.05")
    parser.add_argument("--saved", action="store_true", help="print the last results, and measure nothing")
    options = parser.parse_args()
    if unknown := set(options.names).difference(*map(_words_for, BENCHMARKS)):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    return options


if __name__ == "__main__":
    sys.exit(main())
