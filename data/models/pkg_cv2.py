"""OpenCV's loader, which finds its extension by executing configuration files."""

from __future__ import annotations

import _kilter
from _kilter import Any, dirname, import_module, isfile, join

__all__ = ["bootstrap"]


def _extension_in(folder: Any) -> Any:
    for place in (folder, join(folder, f"python-3.{_kilter.MINOR}"), join(folder, "python-3")):
        for suffix in _kilter.EXTENSION_SUFFIXES:
            if isfile(join(place, "cv2" + suffix)):
                return join(place, "cv2" + suffix)
    return _kilter.unknown()


def bootstrap() -> None:
    package = _kilter.running_module()
    folder = dirname(package.__file__)
    native = _kilter.ModuleType("cv2")
    _kilter.run_file(native, _extension_in(folder))
    package.__dict__.update(_kilter.escape({**native.__dict__, **package.__dict__}))
    for name in _kilter.list_folder(folder):
        if isfile(join(folder, name, "__init__.py")):
            try:
                import_module("cv2." + name).__dict__.update(_kilter.escape({}))
            except ImportError:
                continue
