"""Tables of small packages, and what the real Python and kilter each say of them.

A table is a file in import_cases/. `== name` starts a case, which is installed as the distribution and package `name`.
The lines below it are its `__init__.py`, and `-- path` starts another file in site-packages. Within a case:

    PKG             stands for its name
    expect TEST     imports a missing module unless TEST holds, so a wrong value shows as a false alarm
    # bug: reason   marks a case that kilter still gets wrong

A case that fails has its finding after its name: `== name -> code package...`.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from workspace import Workspace

TABLES = Path(__file__).parent / "import_cases"

# Forking is many times cheaper than starting Python for each question.
RUN_EACH = """
import contextlib, functools, importlib.metadata, json, os, pathlib, re, sys, traceback
for code in json.load(open(sys.argv[1])):
    if os.fork() == 0:
        os.dup2(2, 1)
        try:
            exec(code, {"__name__": "__main__"})
        except BaseException as error:
            print(code, traceback.format_exception_only(error), file=sys.stderr, flush=True)
            os._exit(1)
        os._exit(0)
    print(os.wait()[1], flush=True)
"""


@dataclass
class Case:
    name: str
    files: dict[str, str]
    finding: list[str]
    bug: str | None

    @property
    def source(self) -> str:
        return self.files[f"{self.name}/__init__.py"]


@dataclass
class Outcome:
    works: bool
    verdict: str
    errors: list[Any]


def make_case(name: str, text: str, finding: Sequence[str] = ()) -> Case:
    bug = re.search(r"# bug: (.*)", text)
    text = re.sub(r" *# bug: .*", "", text).replace("PKG", name)
    text = re.sub(r"(?m)^( *)expect (.*)", r"\1if not (\2): import absent", text)
    parts = [f"{name}/__init__.py", *re.split(r"(?m)^-- (.*)\n", text)]
    return Case(name, dict(zip(parts[::2], parts[1::2], strict=True)), list(finding), bug and bug[1])


def read_cases(table: str) -> list[Case]:
    _, *parts = re.split(r"(?m)^== (\w+)(?: -> (.*))?\n", (TABLES / table).read_text())
    rows = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return [make_case(name, text, (finding or "").split()) for name, finding, text in rows]


def read_lines(table: str) -> list[Case]:
    """A table with a case on each line, whose statements are separated by semicolons."""
    lines = enumerate((TABLES / table).read_text().splitlines(), 1)
    return [make_case(f"line{number}", line.replace("; ", "\n")) for number, line in lines if line[:1] not in "#"]


def known_bug(reason: str) -> pytest.MarkDecorator:
    return pytest.mark.xfail(strict=True, reason=reason, raises=AssertionError)


def each(cases: Sequence[Case]) -> pytest.MarkDecorator:
    rows = [pytest.param(case, id=case.name, marks=[known_bug(case.bug)] if case.bug else []) for case in cases]
    return pytest.mark.parametrize("case", rows)


def as_arguments(questions: Sequence[str]) -> list[str]:
    return [word for code in questions for word in ("-c", code)]


def ask_both(workspace: Workspace, questions: Sequence[str], **variables: str) -> dict[str, Outcome]:
    """Runs each piece of code for real, and checks it."""
    listing = workspace.write(workspace.home / "questions.json", json.dumps(questions))
    python = workspace.run(workspace.python, "-c", RUN_EACH, listing, **variables)
    print(python.stderr)
    run = workspace.check("--json", *as_arguments(questions), **variables)
    assert run.status in (0, 1), run.stderr
    report = run.json
    errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
    return {
        code: Outcome(status == "0", answer["verdict"], [one for one in errors if answer["question"] in one["affects"]])
        for code, status, answer in zip(questions, python.stdout.split(), report["answers"], strict=True)
    }
