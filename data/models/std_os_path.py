"""os.path"""

from __future__ import annotations

import _kilter
from _kilter import (
    Any,
    abspath,
    basename,
    dirname,
    environ,
    exists,
    fspath,
    isdir,
    isfile,
    join,
    normpath,
    realpath,
    splitext,
)  # fmt: skip

__all__ = [
    "abspath", "basename", "dirname", "exists", "expanduser", "isabs", "isdir", "isfile", "join", "normcase",
    "normpath", "realpath", "relpath", "split", "splitext",
]  # fmt: skip

normcase = fspath


def split(path: Any) -> Any:
    return dirname(path), basename(path)


def isabs(path: Any) -> Any:
    return fspath(path).startswith("/")


def expanduser(path: Any) -> Any:
    path = fspath(path)
    if not path.startswith("~"):
        return path
    home = environ.get("HOME")
    return home.rstrip("/") + path[1:] if home and path[1:2] in ("", "/") else _kilter.unknown_object()


def relpath(path: Any, start: Any = ".") -> Any:
    path, start = abspath(path), abspath(start) + "/"
    return path[len(start) :] if path.startswith(start) else _kilter.unknown_object()
