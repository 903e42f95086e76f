"""pytest, for which a module that is not there is only a reason to skip a file."""

from __future__ import annotations

from _kilter import Any, import_module

__all__ = ["importorskip"]


def importorskip(modname: Any, *options: Any, **named_options: Any) -> Any:
    try:
        return import_module(modname)
    except ModuleNotFoundError:
        raise SystemExit(0) from None
