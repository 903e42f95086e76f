"""sys"""

from __future__ import annotations

import _kilter
from _kilter import Any, getdlopenflags, modules, setdlopenflags
from _kilter import get_frame as _getframe
from _kilter import identity as intern

__all__ = [
    "_getframe", "abiflags", "base_exec_prefix", "base_prefix", "builtin_module_names", "byteorder", "exec_prefix",
    "executable", "exit", "getdlopenflags", "hexversion", "implementation", "intern", "maxsize", "maxunicode",
    "modules", "path", "path_hooks", "platform", "prefix", "setdlopenflags", "version_info",
]  # fmt: skip


class VersionInfo(tuple):  # type: ignore[type-arg]
    major = _kilter.MINOR * 0 + 3  # so that it too depends on the version of Python
    minor = _kilter.MINOR
    micro = _kilter.MICRO


class Implementation:
    name = "cpython"
    cache_tag = f"cpython-3{_kilter.MINOR}"


def exit(status: Any = None) -> None:
    raise SystemExit(status)


version_info = VersionInfo((VersionInfo.major, _kilter.MINOR, _kilter.MICRO, _kilter.unknown(), _kilter.unknown()))
hexversion = 3 << 24 | _kilter.MINOR << 16 | _kilter.MICRO << 8 | 0xF0
implementation = Implementation()
platform = _kilter.PLATFORM
abiflags = "t" if _kilter.FREE_THREADED else "m" if _kilter.MINOR < 8 else ""
executable = _kilter.EXECUTABLE
prefix = exec_prefix = _kilter.PREFIX
base_prefix = base_exec_prefix = _kilter.BASE_PREFIX
builtin_module_names = _kilter.BUILTIN_MODULES
path = _kilter.SEARCH_PATH
path_hooks: list[Any] = []
byteorder = "little"
maxsize = 0x7FFF_FFFF_FFFF_FFFF
maxunicode = 0x10FFFF
