#!/usr/bin/env python3
"""Measures how a check grows with its input, and how quickly it refuses one past a limit. Prints Markdown tables."""

from __future__ import annotations

import argparse
import gzip
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import timing

SITE = Path(f"env/lib/python3.{sys.version_info.minor}/site-packages")
MEBIBYTE = 1 << 20
FUNCTION = "def f{0}(x, scale=2):\n    return [x * scale + {0} for _ in range(3)]\nNAME{0} = f{0}.__name__\n"
MODULES, IMPORTED, FOUNDATIONS = 245, 12, 20  # as many files in a distribution as in stack-notebook

# Each writes an input of the given size into the working directory, and returns the arguments of `kilter check`.
Maker = Callable[[int], list[str]]


def write(path: Path, contents: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def functions(count: int) -> str:
    return "".join(map(FUNCTION.format, range(count)))


def distributions(count: int) -> list[str]:
    """Each imports a dozen of its modules and three foundations, whose versions it reads, and has a console script."""
    for number in range(MODULES):
        write(Path(f"template/m{number}.py"), functions(40))
    size = len(functions(40))
    for number in range(count):
        name = f"package{number}"
        needs = [f"package{need}" for need in {number * prime % FOUNDATIONS for prime in (3, 7, 11)} if need < number]
        code = "from importlib.metadata import version\n" + "".join(f"from .m{n} import f1\n" for n in range(IMPORTED))
        code += "".join(f"import {need}\nif version('{need}') < '1': raise ImportError\n" for need in needs)
        write(SITE / name / "__init__.py", code)
        record = f"{name}/__init__.py,,{len(code)}\n"
        for module in range(MODULES):
            os.link(f"template/m{module}.py", f"{SITE}/{name}/m{module}.py")
            record += f"{name}/m{module}.py,,{size}\n"
        info = SITE / f"{name}-1.0.dist-info"
        requirements = "".join(f"Requires-Dist: {need}>=1\n" for need in needs)
        write(info / "METADATA", f"Name: {name}\nVersion: 1.0\n{requirements}")
        write(info / "entry_points.txt", f"[console_scripts]\n{name} = {name}.m0:f0\n")
        write(info / "RECORD", record)
    return []


def module(count: int) -> list[str]:
    write(SITE / "large.py", functions(count))
    return ["-c", "import large"]


def script(count: int) -> list[str]:
    write(Path("train.py"), functions(count))
    return ["train.py"]


def scripts(count: int) -> list[str]:
    for number in range(count):
        write(Path(f"src/script{number}.py"), "import json\n" + functions(10))
    return ["src"]


def chain(count: int) -> list[str]:
    for number in range(count):
        write(SITE / f"link{number}.py", f"import link{number + 1}\n" * (number + 1 < count) + functions(40))
    return ["-c", "import link0"]


def brackets(count: int) -> list[str]:
    write(Path("train.py"), "(" * count + "1" + ")" * count)
    return ["train.py"]


def terms(count: int) -> list[str]:
    write(Path("train.py"), "-" * count + "1")
    return ["train.py"]


def sparse(path: Path, *arguments: str) -> Maker:
    def make(size: int) -> list[str]:
        write(path, "")
        os.truncate(path, size * MEBIBYTE)
        return list(arguments)

    return make


def image(layers: list[bytes]) -> list[str]:
    def put(data: bytes) -> dict[str, str | int]:
        digest = hashlib.sha256(data).hexdigest()
        write(Path("image/blobs/sha256") / digest, data)
        return {"digest": f"sha256:{digest}", "size": len(data)}

    config = put(json.dumps({"os": "linux", "architecture": "amd64", "rootfs": {}}).encode())
    manifest = json.dumps({"schemaVersion": 2, "config": config, "layers": list(map(put, layers))})
    write(Path("image/index.json"), json.dumps({"schemaVersion": 2, "manifests": [put(manifest.encode())]}))
    write(Path("image/oci-layout"), '{"imageLayoutVersion": "1.0.0"}')
    return ["--image", "oci:image"]


def members(count: int) -> list[str]:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for number in range(5000):
            archive.addfile(tarfile.TarInfo(f"folder{number // 50}/file{number}"))
    return image([buffer.getvalue()] * (count // 5000))


def filler(size: int) -> list[str]:
    return image([gzip.compress(bytes(MEBIBYTE)) * size])


GROWTH: dict[str, tuple[Maker, int]] = {
    "distributions": (distributions, 386),
    "functions in a module": (module, 25_000),
    "functions in a script": (script, 10_000),
    "scripts in a folder": (scripts, 1_900),
    "nested imports": (chain, 39),
}
# The last item is what the report must say.
REFUSALS: dict[str, tuple[Maker, int, str]] = {
    "MiB in a module": (sparse(SITE / "large.py", "-c", "import large"), 100_000, "128 MiB"),
    "MiB in a script": (sparse(Path("train.py"), "train.py"), 100_000, "256 MiB"),
    "MiB in a requirements file": (sparse(Path("pins.txt"), "-r", "pins.txt"), 100_000, "256 MiB"),
    "MiB in a METADATA": (sparse(SITE / "large-1.dist-info/METADATA"), 100_000, "256 MiB"),
    "nested brackets": (brackets, 10_000_000, "nested"),
    "nested operators": (terms, 10_000_000, "nested"),
    "imports, one inside another": (chain, 10_000, "400 deep"),
    "scripts": (scripts, 25_000, "20,000"),
    "files in an image": (members, 3_000_000, "1200000 files"),
    "MiB of zeros in a layer": (filler, 100_000, "100 times"),
}


def measure(make: Maker, size: int, says: str, options: argparse.Namespace) -> tuple[float, float]:
    """The shortest time, and the peak of anonymous memory."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
        arguments = make(size)
        command = [options.kilter, "check", *([] if "--image" in arguments else ["--python", "env"]), *arguments]
        shown = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        if says not in shown:
            sys.exit(f"expected {says!r}, but kilter said: {shown[-1000:]}")
        peak, *times = (
            float(subprocess.run([*timing.STOPWATCH, quantity, *command], capture_output=True).stdout.split()[1])
            for quantity in ["memory", *["time"] * options.runs]
        )
        os.chdir(timing.ROOT)
    return min(times), peak


def cost(seconds: float, peak: float) -> str:
    return f"{timing.milliseconds(seconds)}, {peak / 1e6:,.0f} MB"


def main() -> None:
    options = timing.parse_options(argparse.ArgumentParser(description=__doc__), [*GROWTH, *REFUSALS], runs=2)
    timing.print_header(["input", "cost", "of ten times as many", "time grows", "memory grows"])
    for name in filter(GROWTH.__contains__, options.row):
        make, size = GROWTH[name]
        small, large = (measure(make, count, "No errors. ", options) for count in (size, 10 * size))
        ratios = [f"{more / less:.1f}" for less, more in zip(small, large, strict=True)]
        timing.print_cells([f"{size:,} {name}", cost(*small), cost(*large), *ratios])
    print()
    timing.print_header(["input past a limit", "cost"])
    for name in filter(REFUSALS.__contains__, options.row):
        make, size, says = REFUSALS[name]
        timing.print_cells([f"{size:,} {name}", cost(*measure(make, size, says, options))])


if __name__ == "__main__":
    main()
