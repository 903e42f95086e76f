"""`kilter.check`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterable

from kilter import executable
from kilter.report import Report


class KilterError(Exception):
    """kilter could not do its job."""


def check(
    *paths: str | os.PathLike[str],
    code: str | Iterable[str] = (),
    module: str | Iterable[str] = (),
    **options: str | os.PathLike[str] | bool | Iterable[str] | None,
) -> Report:
    """Runs `kilter check` on the environment of this Python. With no question, it checks all of that.

    Each further keyword is an option of the command: `gpu="H100"`, `require=["numpy<2"]`, `strict=True`, and
    `with_="torch"` for `--with`. The report is true if the check passes.
    """
    arguments = [word for text in _each(code) for word in ("-c", text)]
    arguments += [word for name in _each(module) for word in ("-m", name)]
    for name, value in options.items():
        option = ("-" if len(name) == 1 else "--") + name.rstrip("_").replace("_", "-")
        if value is True:
            arguments.append(option)
        elif value is not False and value is not None:
            arguments += [word for text in _each(value) for word in (option, text)]
    arguments += [os.path.join(os.curdir, path) for path in paths]
    done = subprocess.run(
        [str(executable()), "check", "--json", *arguments],
        env={**os.environ, "KILTER_PYTHON": sys.executable},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode not in (0, 1):
        raise KilterError(done.stderr.strip() or f"kilter ended with status {done.returncode}")
    return Report.from_json(json.loads(done.stdout), passed=done.returncode == 0)


def _each(value: str | os.PathLike[str] | Iterable[str]) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(each) for each in value]
    return [str(value)]
