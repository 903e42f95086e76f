"""glob and json"""

from __future__ import annotations

from _kilter import Any, match_files
from _kilter import parse_json as loads

__all__ = ["glob", "iglob", "load", "loads"]


def glob(pathname: Any, *, recursive: Any = False) -> Any:
    return match_files(pathname)


def iglob(pathname: Any, *, recursive: Any = False) -> Any:
    return iter(match_files(pathname))


def load(fp: Any) -> Any:
    return loads(fp.read())
