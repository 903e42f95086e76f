"""Generates healthy cases: many packages installed on one date, all of which really import."""

from __future__ import annotations

import random

from .case import Case, Expectation
from .drift import WHEELS_ONLY, label
from .pool import Pool
from .sandbox import BuildError, Sandbox

OLDEST_DATE = "2025-04-01"  # before it, too much of the pool has no wheel
ATTEMPTS = 3


def generate(name: str, seed: int, pool: Pool, size: int) -> Case:
    """Even a same-date install can be broken, so what fails to import is left out and the rest installed again."""
    chance = random.Random(seed)
    draw = pool.draw(chance, size)
    date = chance.choice([date for date in draw.dates if date >= OLDEST_DATE])
    lines = draw.lines
    for _ in range(ATTEMPTS):
        steps = [{"install": list(lines), "flags": WHEELS_ONLY}]
        case = Case(name, f"{len(lines)} packages installed on {date}", draw.python, steps, [], date, tags=["healthy"])
        sandbox = Sandbox(case).build()
        works = {entry: line for entry, line in lines.items() if label(sandbox, line) == Expectation("works", line)}
        if works == lines:
            whole = Expectation("works", ask=[], basis="each line above works in a fresh process")
            case.expect = [*(Expectation("works", line) for line in lines.values()), whole]
            return case
        if not (lines := works):
            break
    raise BuildError("not every package imports")
