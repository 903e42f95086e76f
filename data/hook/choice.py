"""Points TPU_LIBRARY_PATH at the runtime of the framework that is about to be imported.

`importlib.util.find_spec` also gets here, for code that only asks whether a framework is installed. So a choice stays
open until a framework is in `sys.modules`, and a refusal waits until the module is really loaded.
"""

from __future__ import annotations

import os
import sys
import warnings
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

VARIABLE = "TPU_LIBRARY_PATH"
# Equal to VARIABLE for as long as that holds this hook's choice, and not the user's.
CHOICE = "KILTER_TPU_LIBRARY_PATH"
FOLDER = os.path.dirname(__file__)


def read_libraries() -> dict[str, str]:
    path = os.path.join(FOLDER, "state.tsv")
    lines = [""]
    if os.path.isfile(path):
        with open(path, encoding=sys.getfilesystemencoding(), errors="surrogateescape") as file:
            lines = file.read().split("\n")
    rows = [line.split("\t") for line in lines[1:-1]]
    if lines[0] != "format\t1" or any(len(row) != 5 for row in rows):
        warnings.warn(f"{path} is damaged; run `kilter runtime remove`", stacklevel=1)
        return {}
    return {row[0]: os.path.join(FOLDER, row[1]) for row in rows}


LIBRARIES = read_libraries()


class Refusal(SourceFileLoader):
    first = ""

    def exec_module(self, module: ModuleType) -> None:
        # An ImportError, so that a framework which only tries to import another carries on.
        if self.first in sys.modules and os.path.isfile(LIBRARIES[self.first]):
            raise ImportError(
                f"{self.first} and {self.name} have different TPU runtimes, and a process can load only one. Use a "
                f"process for each, or run `kilter runtime add --shared {self.first} {self.name}`"
            )
        super().exec_module(module)


def is_set_by_user(at_start: str | None) -> bool:
    value = os.environ.get(VARIABLE)
    if not value or value == os.environ.get(CHOICE):
        return False
    # Importing the libtpu package sets it too.
    package = getattr(sys.modules.get("libtpu"), "__path__", [])
    return value == at_start or os.path.dirname(value) not in package


def refuse(name: str, first: str) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name)
    if spec is not None and spec.origin is not None:
        refusal = Refusal(name, spec.origin)
        refusal.first = first
        spec.loader = refusal
    return spec


def find_package(library: str) -> ModuleSpec | None:
    """The `libtpu` package around a runtime that kilter installed, which frameworks ask for its version."""
    if not library.startswith(FOLDER):
        return None
    return PathFinder.find_spec("libtpu", [os.path.dirname(os.path.dirname(library))])


def choose(name: str) -> None:
    if os.environ.pop(CHOICE, 0) == os.environ.get(VARIABLE):
        del os.environ[VARIABLE]
    if name not in LIBRARIES:
        return
    if os.path.isfile(LIBRARIES[name]):
        os.environ[VARIABLE] = os.environ[CHOICE] = LIBRARIES[name]
    else:
        warnings.warn(f"{LIBRARIES[name]} is gone; run `kilter runtime add {name}`", stacklevel=1)


def prepare(name: str, at_start: str | None) -> ModuleSpec | None:
    """None leaves the import to Python's own finders."""
    if is_set_by_user(at_start):
        return None
    for first in LIBRARIES:
        if os.environ.get(CHOICE) == LIBRARIES[first] and first in sys.modules:
            if name == "libtpu":
                return find_package(LIBRARIES[first])
            return refuse(name, first) if name in LIBRARIES and LIBRARIES[name] != LIBRARIES[first] else None
    if name != "libtpu":
        choose(name)
    return None
