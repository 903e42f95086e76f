"""importlib.resources, and its backport."""

from __future__ import annotations

from contextlib import nullcontext as as_file
from pathlib import Path

from _kilter import Any, dirname, import_module, unknown_object

__all__ = ["as_file", "files", "path", "read_text"]


def files(package: Any = None) -> Any:
    module = import_module(package) if isinstance(package, str) else package
    file = getattr(module, "__file__", None)
    return unknown_object() if file is None else Path(dirname(file))


def path(package: Any, *names: Any) -> Any:
    return as_file(files(package).joinpath(*names))


def read_text(package: Any, name: Any, *options: Any, **named_options: Any) -> Any:
    return files(package).joinpath(name).read_text()
