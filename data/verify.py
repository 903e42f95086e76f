"""Imports one framework and computes with it on each device. `kilter verify` runs this with the module's name.

Lines for kilter start with a marker, since frameworks print too. It must run on every Python that they support.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    # A device's name, whether it is an accelerator, and what computes on it.
    Device = tuple[str, bool, Callable[[], float]]

# The sum of the square of a 4 by 4 matrix of ones.
EXPECTED = 64.0


def say(kind: str, text: str) -> None:
    print(f"\nkilter-verify {kind} {text}", flush=True)


def torch_sum(torch: Any, device: Any) -> float:
    ones = torch.ones(4, 4, device=device)
    # A convolution reaches cuDNN, which loads only now.
    image = torch.nn.functional.conv2d(ones.reshape(1, 1, 4, 4), ones[:1, :1].reshape(1, 1, 1, 1))
    return float((image.reshape(4, 4) @ ones).sum())


def torch_devices(torch: Any) -> Iterator[Device]:
    yield "cpu", False, partial(torch_sum, torch, "cpu")
    for kind in ("cuda", "xpu"):
        backend = getattr(torch, kind, None)
        for index in range(backend.device_count() if backend and backend.is_available() else 0):
            name = f"{kind}:{index}"
            yield name, True, partial(torch_sum, torch, name)


def torch_xla_devices(_: Any) -> Iterator[Device]:
    model = importlib.import_module("torch_xla.core.xla_model")
    for name in model.get_xla_supported_devices():
        yield name, model.xla_device_hw(name) != "CPU", partial(torch_sum, sys.modules["torch"], name)


def jax_devices(jax: Any) -> Iterator[Device]:
    numpy = importlib.import_module("numpy")

    def compute(device: Any) -> float:
        ones = jax.device_put(numpy.ones((4, 4), "float32"), device)
        image = jax.lax.conv(ones[None, None], ones[None, None, :1, :1], (1, 1), "SAME")
        return float((image[0, 0] @ ones).sum())

    for device in jax.local_devices():
        yield f"{device.platform}:{device.id}", device.platform != "cpu", partial(compute, device)


def tensorflow_devices(tf: Any) -> Iterator[Device]:
    def compute(name: str) -> float:
        with tf.device(name):
            image = tf.nn.conv2d(tf.ones((1, 4, 4, 1)), tf.ones((1, 1, 1, 1)), 1, "SAME")
            return float(tf.reduce_sum(tf.reshape(image, (4, 4)) @ tf.ones((4, 4))))

    tf.config.set_soft_device_placement(False)
    for device in tf.config.list_logical_devices():
        if device.device_type in ("CPU", "GPU", "TPU"):
            name = device.name.replace("/device:", "").lower()
            yield name, device.device_type != "CPU", partial(compute, device.name)


def cupy_devices(cupy: Any) -> Iterator[Device]:
    def compute(index: int) -> float:
        with cupy.cuda.Device(index):
            return float((cupy.ones((4, 4)) * 4).sum())

    # Without a GPU this raises, where the other frameworks count none.
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        print(error, file=sys.stderr)
        count = 0
    for index in range(count):
        yield f"cuda:{index}", True, partial(compute, index)


def onnx_model() -> bytes:
    """y = MatMul(x, x), in protobuf's encoding, so that the onnx package is not needed."""

    def field(number: int, *parts: bytes) -> bytes:
        return bytes([number << 3 | 2, len(b"".join(parts))]) + b"".join(parts)

    floats = field(2, field(1, b"\x08\x01"))
    node = field(1, field(1, b"x"), field(1, b"x"), field(2, b"y"), field(4, b"MatMul"))
    graph = field(7, node, field(2, b"g"), field(11, field(1, b"x"), floats), field(12, field(1, b"y"), floats))
    return b"\x08\x07" + graph + field(8, b"\x10\x0d")


def onnxruntime_devices(runtime: Any) -> Iterator[Device]:
    ones = importlib.import_module("numpy").ones((4, 4), "float32")

    def compute(session: Any) -> float:
        return float(session.run(None, {"x": ones})[0].sum())

    for name, provider in (("cpu", "CPUExecutionProvider"), ("cuda:0", "CUDAExecutionProvider")):
        if provider in runtime.get_available_providers():
            session = runtime.InferenceSession(onnx_model(), providers=[provider])
            # It falls back on the CPU without raising.
            if provider in session.get_providers():
                yield name, name != "cpu", partial(compute, session)


def ctranslate2_devices(library: Any) -> Iterator[Device]:
    """It computes only with a model, so this asks what each device can do."""
    for kind, count in (("cpu", 1), ("cuda", library.get_cuda_device_count())):
        for index in range(count):
            works = bool(library.get_supported_compute_types(kind, index))
            yield f"{kind}:{index}", kind != "cpu", partial(float, EXPECTED * works)


def main(name: str) -> None:
    say("step", "importing it")
    module = importlib.import_module(name)
    say("step", "listing its devices")
    for device, is_accelerator, compute in globals()[f"{name}_devices"](module):
        say("step", f"computing on {device}")
        result = compute()
        if result != EXPECTED:
            sys.exit(f"the answer is {result}, and should be {EXPECTED}")
        say("accelerator" if is_accelerator else "cpu", device)
        say("step", "listing its devices")
    say("step", "exiting")


if __name__ == "__main__":
    main(sys.argv[1])
