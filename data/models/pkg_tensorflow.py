"""TensorFlow's loaders of libraries, which call dlopen from C++."""

from __future__ import annotations

from _kilter import Any, dlopen, isfile, modules, unknown

__all__ = ["load_library", "load_op_library"]


def load_op_library(library_filename: Any) -> Any:
    dlopen(library_filename, 0, modules["tensorflow.python.framework.errors_impl"].NotFoundError)
    return unknown()


def load_library(library_location: Any) -> None:
    if isfile(library_location):
        load_op_library(library_location)
