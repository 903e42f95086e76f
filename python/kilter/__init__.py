"""Runs the kilter executable that was installed with this package."""

from __future__ import annotations

import os
import sys

__all__ = ["Advice", "Answer", "Evidence", "Finding", "KilterError", "Report", "Step", "check", "executable"]

# `python -m kilter` imports this file, and typing or pathlib would each take longer to import than most commands run.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from kilter.checking import KilterError, check
    from kilter.report import Advice, Answer, Evidence, Finding, Report, Step
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'kilter' has no attribute {name!r}")
        return getattr(import_module("kilter.checking" if name in ("KilterError", "check") else "kilter.report"), name)


def executable() -> Path:
    from pathlib import Path

    return Path(_recorded_executable())


def _recorded_executable() -> str:
    """The installer's record knows where the scripts went, whichever scheme it used."""
    for site in filter(os.path.isdir, [os.path.dirname(os.path.dirname(__file__)), *sys.path]):
        for name in os.listdir(site):
            if not (name.startswith("kilter-") and name.endswith(".dist-info")):
                continue
            with open(os.path.join(site, name, "RECORD"), encoding="utf-8") as record:
                paths = [os.path.join(site, line.rsplit(",", 2)[0].strip('"')) for line in record]
            for path in paths:
                if os.path.basename(path) == "kilter" and os.path.isfile(path):
                    return os.path.realpath(path)
    raise FileNotFoundError("the kilter executable is missing; reinstall the package")
