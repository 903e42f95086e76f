"""torch.ops, whose namespaces are filled by C++."""

from __future__ import annotations

from _kilter import Any, unknown_object

__all__ = ["_OpNamespace"]


class _OpNamespace:
    def __init__(self, name: Any) -> None:
        self.name = name

    def __iter__(self) -> Any:
        return unknown_object()
