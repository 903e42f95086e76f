"""Functions that build a lazy package's table from its stub or its sources, too slowly to follow."""

from __future__ import annotations

from _kilter import trust_lazy_index

__all__ = ["attach_stub", "define_import_structure"]

attach_stub = define_import_structure = trust_lazy_index
