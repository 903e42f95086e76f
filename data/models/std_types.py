"""types"""

from __future__ import annotations

from _kilter import Any, FunctionType, ModuleType
from _kilter import bind_method as MethodType
from _kilter import identity as MappingProxyType

__all__ = ["FunctionType", "MappingProxyType", "MethodType", "ModuleType", "SimpleNamespace"]


class SimpleNamespace:
    def __init__(self, /, **attributes: Any) -> None:
        self.__dict__.update(attributes)
