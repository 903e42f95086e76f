"""contextlib"""

from __future__ import annotations

from _kilter import Any, contextmanager

__all__ = ["ExitStack", "contextmanager", "nullcontext", "suppress"]


class nullcontext:
    def __init__(self, enter_result: Any = None) -> None:
        self.enter_result = enter_result

    def __enter__(self) -> Any:
        return self.enter_result

    def __exit__(self, *exception: Any) -> None:
        pass


class suppress:
    def __init__(self, *exceptions: Any) -> None:
        self._exceptions = exceptions

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, *details: Any) -> Any:
        return kind is not None and issubclass(kind, self._exceptions)


class ExitStack:
    def __init__(self) -> None:
        self._managers: list[Any] = []

    def __enter__(self) -> Any:
        return self

    def enter_context(self, manager: Any) -> Any:
        self._managers.insert(0, manager)
        return manager.__enter__()

    def __exit__(self, *exception: Any) -> Any:
        return any(manager.__exit__(*exception) for manager in self._managers)
