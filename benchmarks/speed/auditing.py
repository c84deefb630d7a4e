"""`verify`, against tools that check an inventory."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path
from random import Random

from benchmarks.speed.bench import CHECKOUT, Bench
from benchmarks.speed.processes import Cost, Costs


def large_files(bench: Bench) -> Costs:
    count = bench.scaled(2000)
    random = Random(count)
    sizes = [random.randrange(500_000, 1_500_000) for _ in range(count)]
    bag = bench.made_once(f"large-files-{count}", lambda folder: _write_bag(folder, sizes))
    speed = bench.run("openssl", "speed", "-multi", 2, "-seconds", 1, "-bytes", 1 << 20, "-evp", "sha256")
    bytes_per_second = 1000 * float(speed.output.split()[-1].removesuffix("k"))
    return {
        "ours": _verify_bag(bench, bag, count),
        "rhash": bench.run("rhash", "--sha256", "-c", "SHA256SUMS", cwd=bag, says="Everything OK").cost,
        "openssl": Cost(sum(sizes) / bytes_per_second),
    }


def small_files(bench: Bench) -> Costs:
    count = bench.scaled(50_000)
    bag = bench.made_once(f"small-files-{count}", lambda folder: _write_bag(folder, [4096] * count))
    bagit = [bench.peer("python"), "-m", "bagit", "--validate", "--quiet", "--processes", 2, bag]
    return {"ours": _verify_bag(bench, bag, count), "bagit": bench.run(*bagit).cost}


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


def _verify_bag(bench: Bench, bag: Path, count: int) -> Cost:
    return bench.run("fineval-repro", "verify", bag, says=f"{count + 2:,} files").cost


def _write_bag(folder: Path, sizes: Iterable[int]) -> None:
    """A BagIt bag that also has a SHA256SUMS, so that every tool reads the same files."""
    random = Random(0)

    def write(name: str, data: bytes) -> str:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
        return f"{hashlib.sha256(data).hexdigest()}  {name}\n"

    payload = "".join(write(f"data/{n // 500}/{n}", random.randbytes(size)) for n, size in enumerate(sizes))
    tags = write("manifest-sha256.txt", payload.encode())
    tags += write("bagit.txt", b"BagIt-Version: 0.97\nTag-File-Character-Encoding: UTF-8\n")
    (folder / "SHA256SUMS").write_text(payload + tags)
