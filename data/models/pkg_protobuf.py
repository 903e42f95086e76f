"""protobuf's upb runtime, which refuses code from protoc before 3.19."""

from __future__ import annotations

from _kilter import refuse_gencode

__all__ = ["Message"]


class Message:
    _CheckCalledFromGeneratedFile = refuse_gencode
