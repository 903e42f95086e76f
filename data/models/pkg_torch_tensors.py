"""torch's typed tensor classes, which C++ adds to its modules under names that it glues together."""

from _kilter import unknown

__all__ = [
    "BFloat16Tensor", "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor",
    "IntTensor", "LongTensor", "ShortTensor",
]  # fmt: skip

BFloat16Tensor = BoolTensor = ByteTensor = CharTensor = DoubleTensor = unknown()
FloatTensor = HalfTensor = IntTensor = LongTensor = ShortTensor = unknown()
