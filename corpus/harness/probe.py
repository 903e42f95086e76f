"""Runs as `python -c` in a case's own Python, 3.7 or later: SECONDS MODULE [SUBMODULE...].

It imports the module, and then each submodule in a fork of that process, which saves importing the package again for
each. It prints a tuple a line: name, outcome, error, module files, library files. It imports as little as it can,
since a module that is already loaded can hide a failure.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys

SECONDS, MODULE, *SUBMODULES = sys.argv[1:]
RESULTS = os.dup(1)


def module_files() -> "set[str]":
    files = set()
    for module in list(sys.modules.values()):
        # Plain attribute access would wake a lazy module.
        if issubclass(type(module), type(sys)):
            files.add(object.__getattribute__(module, "__dict__").get("__file__"))
    return {file for file in files if type(file) is str}


def library_files() -> "set[str]":
    with open("/proc/self/maps") as maps:
        rows = [line.rstrip("\n").split(None, 5) for line in maps]
    return {row[5] for row in rows if len(row) == 6 and "x" in row[1]}


MODULES_AT_START, LIBRARIES_AT_START = module_files(), library_files()


def report(name: str, outcome: str, error: str = "") -> None:
    loaded = (sorted(module_files() - MODULES_AT_START), sorted(library_files() - LIBRARIES_AT_START))
    with open(RESULTS, "w", closefd=False) as results:
        print(ascii((name, outcome, error, *loaded)), file=results)


def try_import(name: str) -> bool:
    _signal.alarm(int(SECONDS))
    try:
        exec(f"import {name}", {"__name__": "__main__"})
    except BaseException as error:
        exits_cleanly = isinstance(error, SystemExit) and not error.code
        report(name, "unknown" if exits_cleanly else "fails", f"{type(error).__name__}: {error}")
        return False
    _signal.alarm(0)
    report(name, "works")
    return True


def probe(name: str, submodules: "list[str]") -> None:
    child = os.fork()
    if child == 0:
        try:
            if try_import(name):
                for submodule in submodules:
                    probe(submodule, [])
        finally:
            os._exit(0)
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) == _signal.SIGALRM:
        report(name, "unknown", f"no answer in {SECONDS} s")
    elif status:
        report(name, "fails", f"the process died with wait status {status}")


if __name__ == "__main__":
    del sys.argv[1:]
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    probe(MODULE, SUBMODULES)
