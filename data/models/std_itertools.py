"""itertools"""

from __future__ import annotations

from _kilter import Any

__all__ = ["chain"]


def from_iterable(iterables: Any) -> Any:
    return (item for iterable in iterables for item in iterable)


def chain(*iterables: Any) -> Any:
    return from_iterable(iterables)


chain.from_iterable = from_iterable  # type: ignore[attr-defined]
