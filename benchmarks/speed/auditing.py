"""`verify`, against tools that check an inventory."""

import hashlib
import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.speed.bench import CHECKOUT, Bench
from benchmarks.speed.processes import Cost, Costs


def large_files(bench: Bench) -> Costs:
    count = bench.scaled(2000)
    random = Random(count)
    sizes = [random.randrange(500_000, 1_500_000) for _ in range(count)]
    folder = bench.made_once(f"files-{count}", partial(_write_files, sizes))
    speed = bench.run("openssl", "speed", "-multi", 2, "-seconds", 1, "-bytes", 1 << 20, "-evp", "sha256")
    bytes_per_second = 1000 * float(speed.output.split()[-1].removesuffix("k"))
    return {
        "ours": bench.run("fineval-repro", "verify", folder, says=f"{count:,} files").cost,
        "openssl": Cost(sum(sizes) / bytes_per_second),
    }


def signed_demo(bench: Bench) -> Costs:
    archive = shutil.copytree(max(CHECKOUT.glob("runs/*-demo-*/")), bench.work / "archive")
    bench.run("fineval-repro", "keygen", "signing.key")
    public = next(bench.work.glob("*.pub"))
    bench.run("fineval-repro", "sign", archive, "--key", "signing.key")
    peer, signature = bench.peer("model_signing"), ("--signature", "model.sig")
    bench.run(peer, "sign", "key", archive, *signature, "--private_key", "signing.key")
    return {
        "ours": bench.run("fineval-repro", "verify", archive, "--key", public, says="bm25").cost,
        "model_signing": bench.run(
            peer, "verify", "key", archive, *signature, "--public_key", public, says="succeeded"
        ).cost,
    }


def _write_files(sizes: Iterable[int], folder: Path) -> None:
    random, lines = Random(0), []
    folder.mkdir()
    for number, size in enumerate(sizes):
        (folder / str(number)).write_bytes(data := random.randbytes(size))
        lines.append(f"{hashlib.sha256(data).hexdigest()}  {number}\n")
    (folder / "SHA256SUMS").write_text("".join(lines))
