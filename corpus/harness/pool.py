"""The packages that generated cases draw from, and the Pythons and dates that they are installed with."""

from __future__ import annotations

import hashlib
import random
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

PARTS = ["tuning", "held-out"]
# A coarse grid, so that cases share downloads.
DATES = ["2023-04-01", "2023-10-01", "2024-04-01", "2024-10-01", "2025-04-01", "2025-10-01", "2026-06-01", "2027-01-01"]
# The first of those dates on which most packages had wheels for each Python.
FIRST_DATES = {"3.9": DATES[0], "3.10": DATES[0], "3.11": DATES[0], "3.12": "2024-04-01", "3.13": "2025-04-01"}
# Each further pair of a Python and a date would add gigabytes.
HEAVY_PYTHON = "3.11"
HEAVY_DATES = ["2024-04-01", "2025-04-01", "2026-06-01"]


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def part_of(name: str) -> str:
    """A hash decides, so that nobody chooses and a package stays in its part as the pool grows."""
    return "held-out" if int(hashlib.sha256(normal(name).encode()).hexdigest(), 16) % 3 == 0 else "tuning"


@dataclass
class Draw:
    lines: dict[str, str]  # by distribution
    python: str
    dates: list[str]  # those it may be installed on, oldest first


@dataclass
class Pool:
    part: str
    lines: dict[str, str]
    heavy: set[str]

    def case_name(self, kind: str, seed: int) -> str:
        return f"{kind}-{seed}" if self.part == "tuning" else f"{kind}-{self.part}-{seed}"

    def draw(self, chance: random.Random, size: int) -> Draw:
        lines = {name: self.lines[name] for name in sorted(chance.sample(sorted(self.lines), size))}
        if self.heavy & lines.keys():
            return Draw(lines, HEAVY_PYTHON, HEAVY_DATES)
        python = chance.choice(list(FIRST_DATES))
        return Draw(lines, python, [date for date in DATES if date >= FIRST_DATES[python]])


def load(path: Path, part: str, *, with_heavy: bool) -> Pool:
    table = tomllib.loads(path.read_text())
    heavy = table.get("heavy", {}) if with_heavy else {}
    seen = dict.fromkeys(table.get("seen", []), "tuning")
    lines = {name: line for name, line in (table["light"] | heavy).items() if seen.get(name, part_of(name)) == part}
    return Pool(part, lines, set(heavy))
