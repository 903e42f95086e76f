"""Lists an environment's public modules, and finds what really happens when each is imported."""

from __future__ import annotations

import ast
import hashlib
import json
import keyword
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path

from .sandbox import Sandbox

PROBE = Path(__file__).with_name("probe.py").read_text()
NOT_FOR_IMPORT = re.compile(r"_.*|conftest|setup|tests?|test_.*|.*_tests?")
# A plain `libfoo.so` is a library, not an extension module.
MODULE_FILE = re.compile(r"(\w+)\.(?:py|abi3\.so|cpython-[\w-]+\.so)|(?!lib)(\w+)\.so")


@dataclass
class Import:
    outcome: str  # "works", "fails", or "unknown" where it ran out of time or exited with status 0
    error: str = ""
    # Third-party files, by real path. A submodule's leave out those of its package.
    modules: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)


@cache
def real_path(path: str) -> str:
    return os.path.realpath(path)


def _modules_in(folder: Path) -> list[str]:
    names = set()
    for path in folder.iterdir() if folder.is_dir() else []:
        if match := MODULE_FILE.fullmatch(path.name):
            names.add(match[1] or match[2])
        elif path.name.isidentifier() and path.is_dir() and any(path.rglob("*.py")):
            names.add(path.name)
    importable = (name for name in names if name.isidentifier() and not keyword.iskeyword(name))
    return sorted(name for name in importable if not NOT_FOR_IMPORT.fullmatch(name))


def public_modules(sandbox: Sandbox, *, with_submodules: bool) -> list[str]:
    names = _modules_in(sandbox.site)
    if with_submodules:
        names += [f"{package}.{name}" for package in names for name in _modules_in(sandbox.site / package)]
    return sorted(names)


def _third_party(sandbox: Sandbox, files: Iterable[str]) -> list[str]:
    root, prefix = (f"{real_path(str(folder))}/" for folder in (sandbox.root, sandbox.prefix))
    paths = {real_path(os.path.join(sandbox.root, "cwd", file)) for file in files}
    wanted = (path for path in paths if "-packages/" in path or (path.startswith(root) and not path.startswith(prefix)))
    return sorted(filter(os.path.isfile, wanted))


def _probe(sandbox: Sandbox, names: list[str], seconds: int) -> dict[str, Import]:
    """The first name is imported in a fresh process, and the others in forks of it."""
    command = [sandbox.python, "-c", PROBE, str(seconds), *names]
    done = sandbox.run(command, timeout=seconds * (len(names) + 1), throwaway=True)
    if done.status not in (0, 124):
        raise RuntimeError(f"cannot run Python in the sandbox: {done.stderr}")
    found: dict[str, Import] = {}
    for line in done.stdout.splitlines():
        name, outcome, error, modules, libraries = ast.literal_eval(line)
        entry = Import(outcome, " ".join(error.split())[:300])
        if outcome == "works":
            entry.modules = _third_party(sandbox, modules)
            entry.libraries = _third_party(sandbox, libraries)
        found.setdefault(name, entry)
    return found


def import_package(sandbox: Sandbox, package: str, submodules: list[str], seconds: int) -> dict[str, Import]:
    """The truth about a package and, if it imports, these submodules. It is kept with the environment."""
    conditions = hashlib.sha256(repr([PROBE, sandbox.case.environ, sandbox.case.hide, seconds]).encode()).hexdigest()
    saved = sandbox.root / f"sweep-{conditions[:12]}" / f"{package}.json"
    known = {name: Import(**entry) for name, entry in json.loads(saved.read_text()).items()} if saved.exists() else {}

    missing = [name for name in submodules if name not in known]
    if package not in known or (missing and known[package].outcome == "works"):
        forked = _probe(sandbox, [package, *missing], seconds)
        parent = known.setdefault(package, forked.get(package, Import("unknown", "no answer")))
        for name in missing if parent.outcome == "works" else []:
            entry = forked.get(name)
            if entry is None or entry.outcome != "works":  # a fork has lost its threads, and that may be the cause
                entry = _probe(sandbox, [name], seconds).get(name, Import("unknown", "no answer"))
            known[name] = replace(
                entry,
                modules=sorted(set(entry.modules) - set(parent.modules)),
                libraries=sorted(set(entry.libraries) - set(parent.libraries)),
            )
        saved.parent.mkdir(exist_ok=True)
        draft = saved.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps({name: asdict(entry) for name, entry in known.items()}))
        draft.replace(saved)
    return known
