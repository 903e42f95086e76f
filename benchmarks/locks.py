#!/usr/bin/env python3
"""Runs `kilter lock` on requests whose right answers are known, and prints a Markdown table.

Each row starts with empty caches, and is then repeated in turns with `uv pip compile`. It needs the public index.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATE = "2027-01-02"


@dataclass
class Row:
    request: str
    machine: str
    answer: str  # empty if there is no solution
    python: str = "3.12"
    glibc: str = "2.35"
    needs_check: bool = False  # the cheap facts do not show its fault


VISION, CUDNN = "torch torchvision", "nvidia-cudnn-cu12"
OLD_GPU, NEW_GPU, HOPPER = "--gpu sm_61 --driver 535", "--gpu sm_120 --driver 570", "--gpu sm_90 --driver 580"
ROWS = [
    Row(VISION, OLD_GPU, f"torch=2.7.1 torchvision=0.22.1 {CUDNN}=9.5.1.17"),
    Row(VISION, NEW_GPU, "torch=2.10.0 torchvision=0.25.0"),
    Row(VISION, "--gpu sm_90 --driver 550", "torch=2.10.0 torchvision=0.25.0"),
    Row(VISION, NEW_GPU, "", glibc="2.17"),
    Row("torch>=2.8 torchvision", "--gpu sm_61", ""),
    Row("torch torchtext", "", "torch=2.3.1 torchtext=0.18.0", python="3.11", needs_check=True),
    Row("pandas==2.0.3", "", "numpy=1.26.4", python="3.11"),
    Row("jax[cuda12] torch", HOPPER, f"jax=0.12.2 torch=2.10.0 {CUDNN}=9.10.2.21"),
    Row("jax[cuda12] torch>=2.11", HOPPER, ""),
    Row("jax[cuda12]", OLD_GPU, f"jax=0.12.2 {CUDNN}=9.10.2.21"),
    Row("jax[cuda12]", "", f"jax=0.5.3 {CUDNN}=9.3.0.75", glibc="2.17"),
    Row("jax[cuda12]==0.6.1", "", "", glibc="2.17"),
    Row("jax[cuda12]==0.6.1", "", f"{CUDNN}=9.29.0.40", glibc="2.31"),
    Row(f"jax[cuda12] {CUDNN}==9.1.0.70", "", "jax=0.5.3", glibc="2.31"),
    Row(f"jax[cuda12]==0.6.1 {CUDNN}==9.1.0.70", "", "", glibc="2.31"),
    Row(f"jax[cuda12] {CUDNN}==8.9.7.29", "", "jax=0.4.28", glibc="2.31"),
]


def timed(command: list[str], folder: str, variables: dict[str, str]) -> tuple[str, float]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(f"{shlex.join(command)}: {done.stderr}")
    return done.stdout, time.perf_counter() - start


def measure(row: Row, options: argparse.Namespace, folder: str) -> bool:
    is_quick = not options.full and not row.needs_check
    variables = {"KILTER_CACHE_DIR": f"{folder}/facts", "UV_CACHE_DIR": options.uv_cache or f"{folder}/uv"}
    shared = ["--python-version", row.python, "--exclude-newer", DATE]
    kilter = [str(options.kilter), "lock", *row.request.split(), *row.machine.split(), *shared, "--glibc", row.glibc]
    kilter += ["--json", *(["--quick"] if is_quick else [])]
    Path(folder, "requirements.in").write_text(row.request.replace(" ", "\n"))
    uv = [str(options.kilter.with_name("uv")), "pip", "compile", "requirements.in", *shared, "--only-binary=:all:"]
    uv += [f"--python-platform=x86_64-manylinux_{row.glibc.replace('.', '_')}", "--no-python-downloads"]
    uv += ["--python", os.path.realpath(sys.executable)]  # or its search for an interpreter would be timed too

    output, first = timed(kilter, folder, variables)
    result = json.loads(output)
    found = {f"{package['name']}={package['version']}" for package in result["packages"]}
    is_right = set(row.answer.split()) <= found and bool(found) == bool(row.answer)
    times = [[timed(command, folder, variables)[1] for command in (kilter, uv)] for _ in range(options.runs)]
    again = " | ".join(f"{statistics.median(column):.2f}" for column in zip(*times, strict=True)) or " | "
    target = f"{row.machine} --glibc {row.glibc} --python-version {row.python}{' --quick' * is_quick}".strip()
    answer = (row.answer.replace("=", " ") or "none") if is_right else f"WRONG: {sorted(found) or result['chain']}"
    print(f"| `{row.request}` | `{target}` | {answer} | {result['bytes_read'] / 1e6:.0f} | {first:.1f} | {again} |")
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kilter", type=lambda path: Path(path).absolute(), default=ROOT / "build" / "kilter")
    parser.add_argument("--row", type=int, action="append", help="only this row, counted from 1")
    parser.add_argument("--runs", type=int, default=5, help="how often to repeat each")
    parser.add_argument("--full", action="store_true", help="also download and check, up to 12 GB a row")
    parser.add_argument("--uv-cache", help="use this cache of uv's, and not an empty one")
    options = parser.parse_args()
    print(
        "| request | target | answer | MB read in ranges | first, s | again, s | uv again, s |\n" + "| --- " * 7 + "|"
    )
    are_right = []
    for number in options.row or range(1, len(ROWS) + 1):
        with tempfile.TemporaryDirectory() as folder:
            are_right.append(measure(ROWS[number - 1], options, folder))
        sys.stdout.flush()
    return int(not all(are_right))


if __name__ == "__main__":
    sys.exit(main())
