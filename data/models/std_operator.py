"""operator"""

from __future__ import annotations

from _kilter import Any

__all__ = ["eq", "ge", "gt", "le", "lt", "ne"]


def eq(left: Any, right: Any) -> Any:
    return left == right


def ne(left: Any, right: Any) -> Any:
    return left != right


def lt(left: Any, right: Any) -> Any:
    return left < right


def le(left: Any, right: Any) -> Any:
    return left <= right


def gt(left: Any, right: Any) -> Any:
    return left > right


def ge(left: Any, right: Any) -> Any:
    return left >= right
