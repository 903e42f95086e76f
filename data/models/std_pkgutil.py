"""pkgutil"""

from __future__ import annotations

import _kilter
from _kilter import Any, isdir, isfile, join, modules

__all__ = ["extend_path", "find_loader", "iter_modules"]


def extend_path(path: Any, name: Any) -> Any:
    parent, _, last = name.rpartition(".")
    folders = [join(entry, last) for entry in (modules[parent].__path__ if parent else modules["sys"].path)]
    return [*path, *(folder for folder in folders if isdir(folder) and folder not in path)]


def find_loader(fullname: Any) -> Any:
    spec = _kilter.find_spec(fullname)
    return spec and spec.loader


class ModuleInfo(tuple):  # type: ignore[type-arg]
    @property
    def name(self) -> Any:
        return self[1]

    @property
    def ispkg(self) -> Any:
        return self[2]


def iter_modules(path: Any = None, prefix: Any = "") -> Any:
    for folder in _kilter.unknown() if path is None else path:
        for file in _kilter.list_folder(folder) or ():
            name, _, suffix = file.partition(".")
            is_package = not suffix and isfile(join(folder, name, "__init__.py"))
            if is_package or (name != "__init__" and (suffix == "py" or f".{suffix}" in _kilter.EXTENSION_SUFFIXES)):
                yield ModuleInfo((_kilter.unknown_object(), prefix + name, is_package))
