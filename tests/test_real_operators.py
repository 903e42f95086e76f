"""Builds an operator for each real framework with `kilter flags`, and compares the flags with the framework's own."""

import json
import shlex
import subprocess
import sys

import pytest
from native import OFFLINE, corpus_environment

pytestmark = pytest.mark.slow

TORCH_OPERATOR = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>
at::Tensor twice(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 1, "expected one dimension, not ", x.dim());
  return x.mul(2);
}
TORCH_LIBRARY(demo, library) { library.def("twice", twice); }
"""
TORCH_USE = """
import json, sysconfig, torch
from torch.utils import cpp_extension as own
torch.ops.load_library("./op.so")
extension = own.CppExtension("op", [])
flags = ["-I" + folder for folder in [*extension.include_dirs, sysconfig.get_path("include")]]
flags += ["-L" + folder for folder in extension.library_dirs] + ["-l" + name for name in extension.libraries]
flags += ["-D_GLIBCXX_USE_CXX11_ABI=%d" % torch._C._GLIBCXX_USE_CXX11_ABI, "-DTORCH_API_INCLUDE_EXTENSION_H"]
flags += [flag.replace("\\\\", "") for flag in getattr(own, "_get_pybind11_abi_build_flags", list)()]
own._write_ninja_file_to_build_library.__globals__["_write_ninja_file"] = lambda **given: flags.extend(
    flag for flag in given["cflags"] if flag.startswith("-std="))
own._write_ninja_file_to_build_library(**{
    name: {"name": "op", "sources": []}.get(name, [] if name.startswith("extra") else None)
    for name in __import__("inspect").signature(own._write_ninja_file_to_build_library).parameters})
print(json.dumps([torch.ops.demo.twice(torch.tensor([1.0, 2.0])).tolist(), flags]))
"""

JAX_OPERATOR = """
#include "xla/ffi/api/ffi.h"
namespace ffi = xla::ffi;
ffi::Error twice(ffi::Buffer<ffi::F32> x, ffi::ResultBuffer<ffi::F32> y) {
  for (size_t i = 0; i < x.element_count(); ++i) y->typed_data()[i] = 2 * x.typed_data()[i];
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(Twice, twice, ffi::Ffi::Bind().Arg<ffi::Buffer<ffi::F32>>().Ret<ffi::Buffer<ffi::F32>>());
"""
JAX_USE = """
import ctypes, json, jax
jax.ffi.register_ffi_target("twice", jax.ffi.pycapsule(ctypes.CDLL("./op.so").Twice), platform="cpu")
x = jax.numpy.array([1.0, 2.0])
result = jax.ffi.ffi_call("twice", jax.ShapeDtypeStruct(x.shape, x.dtype))(x)
print(json.dumps([result.tolist(), ["-I" + jax.ffi.include_dir(), "-std=c++17"]]))
"""

TENSORFLOW_OPERATOR = """
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
REGISTER_OP("Twice").Input("x: float").Output("y: float");
struct Twice : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override {
    Tensor* y = nullptr;
    OP_REQUIRES_OK(context, context->allocate_output(0, context->input(0).shape(), &y));
    for (int i = 0; i < y->NumElements(); ++i) y->flat<float>()(i) = 2 * context->input(0).flat<float>()(i);
  }
};
REGISTER_KERNEL_BUILDER(Name("Twice").Device(DEVICE_CPU), Twice);
"""
TENSORFLOW_USE = """
import json, tensorflow as tf
result = tf.load_op_library("./op.so").twice([1.0, 2.0])
print(json.dumps([result.numpy().tolist(), tf.sysconfig.get_compile_flags() + tf.sysconfig.get_link_flags()]))
"""

# torch 2.4 needs setuptools for its own flags, and does not declare it.
SETUPTOOLS = "setuptools==80.9.0"


def install_into(folder, *arguments):
    subprocess.run(
        [sys.executable, "-m", "uv", "pip", "install", "-q", "--no-deps", "--target", folder, *arguments], check=True
    )


@pytest.mark.parametrize(
    ("case", "framework", "operator", "use"),
    [
        pytest.param("torchvision-torch24-fixed", "torch", TORCH_OPERATOR, TORCH_USE, id="torch-2.4"),
        pytest.param("torch29-cu128", "torch", TORCH_OPERATOR, TORCH_USE, id="torch-2.9"),
        pytest.param("torch216-cu13", "torch", TORCH_OPERATOR, TORCH_USE, id="torch-2.16"),
        pytest.param("stack-jax", "jax", JAX_OPERATOR, JAX_USE, id="jax"),
        pytest.param("stack-tensorflow", "tensorflow", TENSORFLOW_OPERATOR, TENSORFLOW_USE, id="tensorflow"),
    ],
)
def test_an_operator_builds_and_runs(workspace, case, framework, operator, use):
    prefix = corpus_environment(case)
    flags = shlex.split(workspace.kilter("flags", framework, "--pybind11", "--python", prefix).stdout)
    workspace.write("op.cc", operator)
    subprocess.run(["g++", "-shared", "-fPIC", "op.cc", "-o", "op.so", *flags], cwd=workspace.project, check=True)
    if framework == "torch":
        install_into(workspace.project, SETUPTOOLS)

    run = workspace.run(*OFFLINE, prefix / "bin/python", "-c", use)
    assert run.status == 0, run.stderr
    answer, own_flags = json.loads(run.stdout)
    assert answer == [2.0, 4.0]
    assert set(flags) == set(own_flags)


def test_a_real_macos_wheel(workspace):
    folder = workspace.project / "unpacked"
    platform = ["--python-platform", "aarch64-apple-darwin", "--python-version", "3.11"]
    install_into(folder, *platform, "--no-cache", "tensorflow==2.16.2")
    package = folder / "tensorflow"
    assert shlex.split(workspace.kilter("flags", "tensorflow", "--python", folder).stdout) == [
        f"-I{package}/include",
        "-D_GLIBCXX_USE_CXX11_ABI=0",
        "-DEIGEN_MAX_ALIGN_BYTES=64",
        "--std=c++17",
        f"-L{package}",
        "-ltensorflow_framework.2",
    ]
    assert (package / "libtensorflow_framework.2.dylib").exists()
