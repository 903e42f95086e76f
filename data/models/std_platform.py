"""What platform, sysconfig and site say of the installation."""

from __future__ import annotations

import _kilter
from _kilter import Any

__all__ = [
    "ENABLE_USER_SITE", "USER_SITE", "addsitedir", "architecture", "get_config_var", "get_path", "get_paths",
    "getsitepackages", "getusersitepackages", "libc_ver", "machine", "python_implementation", "python_version",
    "python_version_tuple", "system",
]  # fmt: skip

ENABLE_USER_SITE = _kilter.USER_SITE_ENABLED
USER_SITE = _kilter.USER_SITE


def system() -> Any:
    return _kilter.SYSTEM


def machine() -> Any:
    return _kilter.ARCHITECTURE


def architecture() -> Any:
    return "64bit", _kilter.unknown()


def libc_ver() -> Any:
    return "glibc", _kilter.GLIBC


def python_implementation() -> Any:
    return "CPython"


def python_version() -> Any:
    return f"3.{_kilter.MINOR}.{_kilter.MICRO}"


def python_version_tuple() -> Any:
    return "3", str(_kilter.MINOR), str(_kilter.MICRO)


def get_config_var(name: Any) -> Any:
    if name == "Py_GIL_DISABLED" and _kilter.MINOR >= 13:
        return int(_kilter.FREE_THREADED)
    return {"Py_GIL_DISABLED": None, "EXT_SUFFIX": _kilter.EXTENSION_SUFFIXES[0]}.get(name, _kilter.unknown())


def get_paths() -> Any:
    # Outside a virtual environment, distributions have schemes of their own.
    site = _kilter.SITES[0] if _kilter.PREFIX != _kilter.BASE_PREFIX else _kilter.unknown()
    return _kilter.escape({"purelib": site, "platlib": site})


def get_path(name: Any) -> Any:
    return get_paths()[name]


def getsitepackages() -> Any:
    return list(_kilter.SITES)


def getusersitepackages() -> Any:
    return USER_SITE


def addsitedir(sitedir: Any, known_paths: Any = None) -> None:
    path = _kilter.modules["sys"].path
    path.append(_kilter.abspath(sitedir))
    if _kilter.match_files(_kilter.join(path[-1], "*.pth")):
        path.append(_kilter.unknown())
