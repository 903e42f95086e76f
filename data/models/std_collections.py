"""collections"""

from __future__ import annotations

from _kilter import Any

__all__ = ["OrderedDict", "defaultdict"]


class OrderedDict(dict):  # type: ignore[type-arg]
    pass


class defaultdict(dict):  # type: ignore[type-arg]
    def __init__(self, default_factory: Any = None, /, *items: Any, **named_items: Any) -> None:
        self.default_factory = default_factory
        super().__init__(*items, **named_items)

    def __missing__(self, key: Any) -> Any:
        if self.default_factory is None:
            raise KeyError(key)
        self[key] = value = self.default_factory()
        return value
