"""What typing, abc, enum and dataclasses do to the functions and classes that pass through them."""

from __future__ import annotations

import _kilter
from _kilter import Any, identity

__all__ = [
    "abstractmethod", "cast", "dataclass", "dataclass_transform", "final", "global_enum", "no_type_check", "overload",
    "override", "runtime_checkable", "unique",
]  # fmt: skip

abstractmethod = final = no_type_check = overload = override = runtime_checkable = unique = identity


def cast(typ: Any, val: Any) -> Any:
    return val


def global_enum(cls: Any, update_str: Any = False) -> Any:
    _kilter.running_module().__dict__.update(_kilter.escape({}))
    return cls


def dataclass_transform(**options: Any) -> Any:
    return identity


def dataclass(cls: Any = None, /, **options: Any) -> Any:
    if cls is None:
        return dataclass
    for name in ("__init__", "__eq__"):
        if not _kilter.has_recorded(cls.__dict__, name):
            setattr(cls, name, _kilter.unknown_object())
    return cls
