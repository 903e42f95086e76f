"""Times commands in the corpus's sandbox, and prints Markdown tables."""

from __future__ import annotations

import argparse
import os
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "corpus"))

from harness import case  # noqa: E402
from harness.cli import executable  # noqa: E402
from harness.sandbox import HOME as HOME  # noqa: E402
from harness.sandbox import Sandbox as Sandbox  # noqa: E402
from harness.sandbox import uv as uv  # noqa: E402

STOPWATCH = [sys.executable, "-IS", str(ROOT / "benchmarks" / "stopwatch.py")]


@dataclass
class Command:
    name: str
    words: list[str]
    worst_status: int = 0  # a checker exits with 1 when it has done its job and found something
    needs_index: bool = False

    def measure(self, sandbox: Sandbox, quantity: str) -> float:
        done = sandbox.run([*STOPWATCH, quantity, *self.words], installs=self.needs_index)
        status, _, value = done.stdout.partition(" ")
        if done.status or not 0 <= int(status) <= self.worst_status:
            sys.exit(f"{self.name} failed in {sandbox.case.name}: {done.stderr[-1000:]}")
        return float(value)


def parse_options(parser: argparse.ArgumentParser, rows: list[str], runs: int) -> argparse.Namespace:
    parser.add_argument("--kilter", type=executable, default=str(ROOT / "build" / "kilter"))
    parser.add_argument("--row", action="append", choices=rows, help="only these rows")
    parser.add_argument("--runs", type=int, default=runs, help="timed runs of each command")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    options.row = options.row or rows
    return options


def sandbox_of(name: str) -> Sandbox:
    return Sandbox(case.load(ROOT / "corpus" / "cases" / f"{name}.toml")).build()


def pip_check(sandbox: Sandbox) -> Command:
    python = str(sandbox.python)
    if (sandbox.site / "pip").is_dir():
        return Command("`pip check`", [python, "-m", "pip", "check"], 1)
    # This is what `pip --python` runs. Timing that command itself would charge pip for starting Python twice.
    runner = next(Path(uv()).parent.parent.glob("lib/python*/site-packages/pip/__pip-runner__.py"))
    return Command("`pip check`", [python, str(runner), "check"], 1)


def uv_check(sandbox: Sandbox) -> Command:
    return Command("`uv pip check`", [uv(), "pip", "check", "--python", str(sandbox.python)], 1)


def evict(sandbox: Sandbox) -> None:
    """Drops the environment's and its bytecode's file contents from the page cache. Directories stay cached."""
    for folder, _, names in os.walk(sandbox.root):
        for path in filter(os.path.isfile, (os.path.join(folder, name) for name in names)):
            with open(path, "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def median_seconds(commands: list[Command], sandbox: Sandbox, runs: int, *, cold: bool = False) -> list[float]:
    """The commands take turns. A warm measurement starts with an untimed round, which also writes bytecode."""

    def once(command: Command) -> float:
        if cold:
            evict(sandbox)
        return command.measure(sandbox, "time")

    if cold:
        os.sync()  # pages that are not yet written cannot be dropped
    rounds = [[once(command) for command in commands] for _ in range(runs + (not cold))]
    return [statistics.median(times) for times in zip(*rounds[-runs:], strict=True)]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def print_cells(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(cells: list[str]) -> None:
    print_cells(cells)
    print_cells(["---"] * len(cells))
