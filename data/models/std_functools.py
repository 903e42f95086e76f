"""functools"""

from __future__ import annotations

import _kilter
from _kilter import Any, cached_property, has_recorded, is_known, update_wrapper, wraps
from _kilter import identity as total_ordering

__all__ = ["cache", "cached_property", "lru_cache", "partial", "reduce", "total_ordering", "update_wrapper", "wraps"]


class partial:
    def __init__(self, function: Any, /, *arguments: Any, **keywords: Any) -> None:
        self.func = function
        self.args = arguments
        self.keywords = keywords

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.func(*self.args, *arguments, **{**self.keywords, **keywords})


def cache(function: Any) -> Any:
    results: dict[Any, Any] = {}

    def cached(*arguments: Any, **keywords: Any) -> Any:
        key = arguments, tuple(keywords), tuple(keywords.values())
        if not is_known(key):
            return function(*arguments, **keywords)
        if not has_recorded(results, key):
            results[key] = function(*arguments, **keywords)
        return results[key]

    def cache_clear() -> None:
        for key in list(results):
            del results[key]

    cached.cache_clear = cache_clear  # type: ignore[attr-defined]
    return _kilter.escape(update_wrapper(cached, function))


def lru_cache(maxsize: Any = 128, typed: Any = False) -> Any:
    return cache if maxsize is None or isinstance(maxsize, int) else cache(maxsize)


def reduce(function: Any, iterable: Any, *initial: Any) -> Any:
    items = [*initial, *iterable]
    result = items[0]
    for item in items[1:]:
        result = function(result, item)
    return result
