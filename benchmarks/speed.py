#!/usr/bin/env python3
"""Times kilter beside the real import and beside `pip check`, and prints a Markdown table.

The commands of a row take turns, after one untimed round that fills the page cache and writes bytecode. All run in
the corpus's sandbox, without a network.
"""

from __future__ import annotations

import argparse
import os
from dataclasses import dataclass

import timing
from timing import Command, Sandbox, median_seconds, milliseconds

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


def commands_of(row: Row, sandbox: Sandbox, kilter: str) -> list[Command]:
    """Kilter, its peer, and any that are only context. The environments are healthy, so kilter must find no error."""
    python = str(sandbox.python)
    check = [kilter, "check", "--python", python]
    if row.code:
        return [Command("kilter", [*check, "-c", row.code]), Command("the import", [python, "-c", row.code])]
    return [Command("kilter", check), timing.pip_check(sandbox), timing.uv_check(sandbox)]


def comparison(seconds: list[float]) -> list[str]:
    return [milliseconds(seconds[0]), milliseconds(seconds[1]), f"{seconds[1] / seconds[0]:.1f}"]


def time_row(row: Row, options: argparse.Namespace) -> list[str]:
    """Prints the row, and returns notes for below the table."""
    sandbox = timing.sandbox_of(row.case)
    commands = commands_of(row, sandbox, options.kilter)
    warm = median_seconds(commands, sandbox, options.runs)
    question = f"`{row.code}`" if row.code else f"all of `{row.case}`"
    notes = []
    if not row.code:
        peak = commands[0].measure(sandbox, "memory") / 1e6
        notes.append(
            f"- For {question}, kilter's anonymous memory peaks at {peak:,.0f} MB (target: under {MOST_MEGABYTES}), "
            f"and {commands[2].name} takes {milliseconds(warm[2])}."
        )
    cold = comparison(median_seconds(commands[:2], sandbox, options.runs, cold=True)) if options.cold else []
    timing.print_cells([question, commands[1].name, *comparison(warm), str(row.target), *cold])
    return notes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cold", action="store_true", help="also time with the environment out of the page cache")
    options = timing.parse_options(parser, list(ROWS), runs=7)

    header = ["question", "peer", "kilter", "peer's time", "times faster", "target"]
    header += ["kilter, cold", "peer, cold", "times faster, cold"] if options.cold else []
    timing.print_header(header)
    notes = [note for name in options.row for note in time_row(ROWS[name], options)]
    print("", f"- Medians of {options.runs} runs on {len(os.sched_getaffinity(0))} cores.", *notes, sep="\n")


if __name__ == "__main__":
    main()
