"""torch.library, which asks C++ whether an operator has been defined."""

from __future__ import annotations

from _kilter import Any, identity, require_operator

__all__ = ["impl_abstract", "register_fake"]


def register_fake(op: Any = None, func: Any = None, *, qualname: Any = None, **options: Any) -> Any:
    require_operator(op or qualname)
    return identity if func is None else func


impl_abstract = register_fake
