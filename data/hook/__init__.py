"""Gives each TPU framework its own libtpu. `kilter runtime add` wrote this, and `kilter runtime remove` removes it.

Every start of Python runs this file, so the work is in choice.py.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

# What a parent process chose may be for another framework.
if os.environ.pop("KILTER_TPU_LIBRARY_PATH", 0) == os.environ.get("TPU_LIBRARY_PATH"):
    del os.environ["TPU_LIBRARY_PATH"]
AT_START = os.environ.get("TPU_LIBRARY_PATH")


class Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in ("jax", "torch_xla", "tensorflow", "libtpu"):
            return None
        from .choice import prepare

        return prepare(name, AT_START)


FINDER = Finder()


def install() -> None:
    # `site` reads a virtual environment's files twice.
    if FINDER not in sys.meta_path:
        sys.meta_path.insert(0, FINDER)
