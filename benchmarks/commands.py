#!/usr/bin/env python3
"""Times each command through each interface, beside its nearest peers, and prints a Markdown table.

It needs libtree on PATH, and installs the other peers. `lock` has a benchmark of its own.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import timing
from timing import Command, milliseconds

PEERS = timing.HOME / "peers"
SMALL, LARGE = "stack-jax", "stack-llm"
TORCH_FLAGS = "from torch.utils import cpp_extension as c; print(c.include_paths(), c.library_paths())"
TENSORFLOW_FLAGS = "import tensorflow as tf; print(tf.sysconfig.get_compile_flags(), tf.sysconfig.get_link_flags())"
JAX_COMPUTES = "import jax.numpy as jnp; print(jnp.ones((8, 8)) @ jnp.ones((8, 8)))"
JOB = ["job", "--platform", "slurm", "--name", "train", "--gpu", "A100", "--", "python", "-c", "import torch"]


@dataclass
class Row:
    case: str
    shown: str
    words: list[str]
    peers: list[Command] = field(default_factory=list)
    json: list[str] = field(default_factory=lambda: ["--json"])  # empty if the command has no such format
    needs_index: bool = False


def install_peers(kilter: str) -> None:
    """Also lays out kilter's own package as the wheel would, without compiling it again."""
    if not (PEERS / "bin" / "env-doctor").exists():
        subprocess.run([timing.uv(), "venv", "-q", "--clear", "--python", sys.executable, PEERS], check=True)
        subprocess.run([timing.uv(), "pip", "install", "-q", "--python", PEERS, "pipdeptree", "env-doctor"], check=True)
    site = next(PEERS.glob("lib/python*/site-packages"))
    shutil.copytree(timing.ROOT / "python" / "kilter", site / "kilter", dirs_exist_ok=True)
    shutil.copy(kilter, PEERS / "bin" / "kilter")
    (site / "kilter-0.dist-info").mkdir(exist_ok=True)
    (site / "kilter-0.dist-info" / "METADATA").write_text("Name: kilter\nVersion: 0\n")
    (site / "kilter-0.dist-info" / "RECORD").write_text("../../../bin/kilter,,\n")


def python(name: str, *arguments: str) -> Command:
    return Command(name, ["python", *arguments])


def rows_of(case: str, module: str, library: str) -> dict[str, Row]:
    """The commands that make sense in any environment."""
    sandbox = timing.sandbox_of(case)
    code = f"import {module}"
    tree = [str(PEERS / "bin" / "pipdeptree"), "--python", str(sandbox.python)]
    binary = str(next(sandbox.site.glob(library)))
    install = [timing.uv(), "pip", "install", "--python", str(sandbox.python), "numpy"]
    checkers = [timing.pip_check(sandbox), timing.uv_check(sandbox), Command("pipdeptree", tree)]
    checkers.append(Command("env-doctor", [str(PEERS / "bin" / "env-doctor"), "check"], 2))
    loaders = [Command("`ldd -r`", ["ldd", "-r", binary]), Command("libtree", ["libtree", binary], 255)]
    rows = {
        "whole": Row(case, "check", ["check"], checkers),
        "code": Row(case, f"check -c '{code}'", ["check", "-c", code], [python("the import", "-c", code)]),
        "library": Row(case, f"check {Path(library).name}", ["check", binary], loaders),
        "why": Row(case, "why scipy", ["why", "scipy"], [Command("pipdeptree", [*tree, "-r", "-p", "scipy"])]),
        "run": Row(case, f"run -- python -c '{code}'", ["run", "--", "python", "-c", code], json=[]),
        "fix": Row(case, "fix", ["fix", "--yes"], needs_index=True),
        "install": Row(case, "install numpy", ["install", "numpy"], needs_index=True),
    }
    rows["run"].peers.append(python("Python alone", "-c", code))
    rows["install"].peers.append(Command("`uv pip install`", install, needs_index=True))
    return rows


def all_rows() -> dict[str, list[Row]]:
    small = rows_of(SMALL, "flax.linen", "scipy.libs/libscipy_openblas*.so")
    large = rows_of(LARGE, "sentence_transformers", "torch/lib/libtorch_cuda.so")

    def flags(case: str, framework: str, code: str) -> Row:
        return Row(case, f"flags {framework}", ["flags", framework], [python("its own", "-c", code)], ["--format=json"])

    return {name: [small[name], large[name]] for name in small} | {
        "info": [
            Row(SMALL, "info", ["info"], [python("JAX's own", "-c", "import jax; jax.print_environment_info()")]),
            Row(LARGE, "info", ["info"], [python("torch's own", "-m", "torch.utils.collect_env")]),
        ],
        "flags": [
            flags(SMALL, "jax", "import jax; print(jax.ffi.include_dir())"),
            flags(LARGE, "torch", TORCH_FLAGS),
            flags("stack-tensorflow", "tensorflow", TENSORFLOW_FLAGS),
        ],
        "verify": [Row(SMALL, "verify", ["verify"], [python("a product in JAX", "-c", JAX_COMPUTES)])],
        "runtime": [Row(SMALL, "runtime list", ["runtime", "list"])],
        "job": [Row(LARGE, "job --platform slurm", JOB, json=[])],
        "explain": [Row(SMALL, "explain numpy-abi", ["explain", "numpy-abi"], json=[])],
        "help": [Row(SMALL, "--help", ["--help"], [Command("`uv --help`", [timing.uv(), "--help"])], [])],
    }


def ratio(times: float) -> str:
    return f"{times:,.0f}" if times >= 10 else f"{times:.2g}"


def time_row(row: Row, runs: int) -> None:
    sandbox = timing.sandbox_of(row.case)
    kilter = [str(PEERS / "bin" / "kilter")]
    as_module = [str(PEERS / "bin" / "python"), "-m", "kilter"]
    chosen = [] if row.words[0] in ("explain", "--help") else ["--python", str(sandbox.python)]
    ways = [(kilter, []), (as_module, []), *([(kilter, row.json)] if row.json else [])]
    own = [
        Command(row.shown, [*start, row.words[0], *chosen, *options, *row.words[1:]], 0, row.needs_index)
        for start, options in ways
    ]
    seconds = timing.median_seconds(own + row.peers, sandbox, runs)
    times = [*map(milliseconds, seconds[: len(own)]), ""][:3]
    peers = [
        f"{peer.name} {milliseconds(taken)} ({ratio(taken / seconds[0])})"
        for peer, taken in zip(row.peers, seconds[len(own) :], strict=True)
    ]
    timing.print_cells([f"`{row.shown}`", row.case.removeprefix("stack-"), *times, "; ".join(peers)])


def main() -> None:
    rows = all_rows()
    options = timing.parse_options(argparse.ArgumentParser(description=__doc__), list(rows), runs=3)
    install_peers(options.kilter)
    timing.print_header(["command", "stack", "text", "`python -m`", "JSON", "peers (times as long as text)"])
    for name in options.row:
        for row in rows[name]:
            time_row(row, options.runs)


if __name__ == "__main__":
    main()
