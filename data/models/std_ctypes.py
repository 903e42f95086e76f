"""ctypes"""

from __future__ import annotations

import _kilter
from _kilter import Any

__all__ = ["CDLL", "DEFAULT_MODE", "RTLD_GLOBAL", "RTLD_LOCAL", "PyDLL", "cdll", "pydll"]

RTLD_LOCAL = DEFAULT_MODE = 0
RTLD_GLOBAL = 0x100


class CDLL:
    def __init__(
        self, name: Any, mode: Any = DEFAULT_MODE, handle: Any = None, *flags: Any, **named_flags: Any
    ) -> None:
        self._name = name if name is None else _kilter.fspath(name)
        self._handle = _kilter.unknown_object()
        self._path = _kilter.dlopen(self._name, mode) if handle is None and name is not None else _kilter.unknown()

    def __getitem__(self, symbol: Any) -> Any:
        return _kilter.unknown_object()


class LibraryLoader:
    def LoadLibrary(self, name: Any) -> Any:
        return CDLL(name)

    __getitem__ = LoadLibrary


PyDLL = CDLL
cdll = pydll = LibraryLoader()
