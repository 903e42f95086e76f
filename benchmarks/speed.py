#!/usr/bin/env python3
"""Times kilter beside the real import and beside `pip check`, and prints a Markdown table.

The commands of a row take turns, after one untimed round that fills the page cache and writes bytecode. All run in
the corpus's sandbox, without a network.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "corpus"))

from harness import case  # noqa: E402
from harness.cli import executable  # noqa: E402
from harness.sandbox import Sandbox, uv  # noqa: E402

MOST_MEGABYTES = 600


@dataclass
class Row:
    case: str
    code: str  # empty for the whole environment
    target: int  # how many times faster than its peer kilter should be


ROWS = {
    "torch": Row("stack-notebook", "import torch", 20),
    "jax": Row("stack-notebook", "import jax", 20),
    "tensorflow": Row("stack-notebook", "import tensorflow", 20),
    "pipeline": Row("stack-notebook", "from transformers import pipeline", 20),
    "whole": Row("stack-notebook", "", 1),
    "small": Row("pandas-numpy2-fixed", "", 10),
}


@dataclass
class Command:
    name: str
    words: list[str]
    worst_status: int = 0  # a checker exits with 1 when it has done its job and found something

    def measure(self, sandbox: Sandbox, quantity: str) -> float:
        done = sandbox.run(
            [sys.executable, "-IS", Path(__file__).resolve().with_name("stopwatch.py"), quantity, *self.words]
        )
        status, _, value = done.stdout.partition(" ")
        if done.status or not 0 <= int(status) <= self.worst_status:
            sys.exit(f"{self.name} failed in {sandbox.case.name}: {done.stderr[-1000:]}")
        return float(value)


def pip_check(sandbox: Sandbox) -> Command:
    python = str(sandbox.python)
    if (sandbox.site / "pip").is_dir():
        return Command("`pip check`", [python, "-m", "pip", "check"], 1)
    # This is what `pip --python` runs. Timing that command itself would charge pip for starting Python twice.
    runner = next(Path(uv()).parent.parent.glob("lib/python*/site-packages/pip/__pip-runner__.py"))
    return Command("`pip check`", [python, str(runner), "check"], 1)


def commands_of(row: Row, sandbox: Sandbox, kilter: str) -> list[Command]:
    """Kilter, its peer, and any that are only context. The environments are healthy, so kilter must find no error."""
    python = str(sandbox.python)
    check = [kilter, "check", "--python", python]
    if row.code:
        return [Command("kilter", [*check, "-c", row.code]), Command("the import", [python, "-c", row.code])]
    uv_check = Command("`uv pip check`", [uv(), "pip", "check", "--python", python], 1)
    return [Command("kilter", check), pip_check(sandbox), uv_check]


def evict(sandbox: Sandbox) -> None:
    """Drops the environment's and its bytecode's file contents from the page cache. Directories stay cached."""
    for folder, _, names in os.walk(sandbox.root):
        for path in filter(os.path.isfile, (os.path.join(folder, name) for name in names)):
            with open(path, "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def median_seconds(commands: list[Command], sandbox: Sandbox, runs: int, *, cold: bool) -> list[float]:
    def once(command: Command) -> float:
        if cold:
            evict(sandbox)
        return command.measure(sandbox, "time")

    if cold:
        os.sync()  # pages that are not yet written cannot be dropped
    rounds = [[once(command) for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def comparison(seconds: list[float]) -> list[str]:
    return [milliseconds(seconds[0]), milliseconds(seconds[1]), f"{seconds[1] / seconds[0]:.1f}"]


def print_cells(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def time_row(row: Row, options: argparse.Namespace) -> list[str]:
    """Prints the row, and returns notes for below the table."""
    sandbox = Sandbox(case.load(ROOT / "corpus" / "cases" / f"{row.case}.toml")).build()
    commands = commands_of(row, sandbox, options.kilter)
    median_seconds(commands, sandbox, 1, cold=False)
    warm = median_seconds(commands, sandbox, options.runs, cold=False)
    question = f"`{row.code}`" if row.code else f"all of `{row.case}`"
    notes = []
    if not row.code:
        peak = commands[0].measure(sandbox, "memory") / 1e6
        notes.append(
            f"- For {question}, kilter's anonymous memory peaks at {peak:,.0f} MB (target: under {MOST_MEGABYTES}), "
            f"and {commands[2].name} takes {milliseconds(warm[2])}."
        )
    cold = comparison(median_seconds(commands[:2], sandbox, options.runs, cold=True)) if options.cold else []
    print_cells([question, commands[1].name, *comparison(warm), str(row.target), *cold])
    return notes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kilter", type=executable, default=str(ROOT / "build" / "kilter"))
    parser.add_argument("--row", action="append", choices=list(ROWS), help="only these rows")
    parser.add_argument("--runs", type=int, default=7, help="timed runs of each command")
    parser.add_argument("--cold", action="store_true", help="also time with the environment out of the page cache")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    header = ["question", "peer", "kilter", "peer's time", "times faster", "target"]
    header += ["kilter, cold", "peer, cold", "times faster, cold"] if options.cold else []
    print_cells(header)
    print_cells(["---"] * len(header))
    notes = [note for name in options.row or ROWS for note in time_row(ROWS[name], options)]
    print("", f"- Medians of {options.runs} runs on {len(os.sched_getaffinity(0))} cores.", *notes, sep="\n")


if __name__ == "__main__":
    main()
