import shlex
import shutil

import pytest
from native import compile_library

TORCH_ABI = """#include <string>
namespace c10::detail { void torchCheckFail(const char*, const char*, unsigned, const std::string&) {} }"""
TENSORFLOW_ABI = """#include <string>
namespace tensorflow { struct OpDefBuilder { void Input(std::string); }; void OpDefBuilder::Input(std::string) {} }"""
LITERALS = """const char* first = "first";
const char* key = "__pybind11_internals_v4_gcc_libstdcpp_cxxabi1011__";
const char* architectures = "sm_80 compute_90";"""
MACH_O = b"\xcf\xfa\xed\xfe" + bytes(60)
EXTENSION = "python/_pywrap_tensorflow_internal.so"


def add_torch(workspace, folder, abi=1, cuda="'12.8'"):
    torch = folder / "torch"
    compile_library(torch / "lib/libc10.so", TORCH_ABI, f"-D_GLIBCXX_USE_CXX11_ABI={abi}")
    compile_library(torch / "lib/libtorch_python.so", LITERALS)
    for name in ("libtorch.so", "libtorch_cpu.so"):
        shutil.copy(torch / "lib/libtorch_python.so", torch / "lib" / name)
    workspace.write(torch / "__init__.py", "raise ImportError")
    workspace.write(torch / "version.py", f"__all__ = ['cuda']\n__version__ = '2.9.1'\ncuda: Optional[str] = {cuda}\n")
    workspace.write(torch / "include/ATen/ATen.h", "#if __cplusplus < 202002L\n#error\n#endif\n")
    workspace.write(torch / "utils/cpp_extension.py", 'getattr(torch._C, f"_PYBIND11_{name}")')
    (torch / "include/torch/csrc/api/include").mkdir(parents=True)
    return torch


def add_tensorflow(workspace, folder, sysconfig="'--std=c++17', '-DEIGEN_MAX_ALIGN_BYTES=%d'"):
    tensorflow = folder / "tensorflow"
    workspace.write(tensorflow / "__init__.py", "")
    workspace.write(tensorflow / "include/absl/base/policy_checks.h", "#if __cplusplus < 201402L\n")
    workspace.write(tensorflow / "python/platform/sysconfig.py", sysconfig)
    return tensorflow


def flags(workspace, *arguments, **variables):
    run = workspace.kilter("flags", *arguments, **variables)
    assert (run.status, run.stderr) == (0, "")
    return shlex.split(run.stdout)


def test_flags_help(workspace, snapshot):
    snapshot(workspace.kilter("flags", "--help"))


@pytest.mark.parametrize("abi", [0, 1])
def test_torch_has_its_abi_and_standard_read_from_its_files(workspace, abi):
    torch = add_torch(workspace, workspace.site, abi)
    cflags, libs = flags(workspace, "torch", "--cflags"), flags(workspace, "torch", "--libs")
    assert {f"-I{torch}/include", f"-D_GLIBCXX_USE_CXX11_ABI={abi}", "-std=c++20"} <= set(cflags)
    assert libs == [f"-L{torch}/lib", "-lc10", "-ltorch", "-ltorch_cpu", "-ltorch_python"]
    assert flags(workspace, "torch") == flags(workspace, "torch", "--libs", "--cflags") == cflags + libs


@pytest.mark.parametrize("format", ["shell", "json", "cmake", "pkg-config"])
def test_an_odd_path_stays_text_in_every_format(workspace, format):
    folder = workspace.project / "my env's #1 é"
    add_torch(workspace, folder)
    workspace.write(
        "op.cc", '#include <ATen/ATen.h>\nstatic_assert(sizeof(PYBIND11_BUILD_ABI) == sizeof("_cxxabi1011"));'
    )
    run = workspace.kilter("flags", "torch", "--pybind11", "--format", format, PYTHONPATH=str(folder))
    compiler = "g++ -shared -fPIC op.cc -o op.so "
    if format == "shell":
        command = compiler + run.stdout
    elif format == "json":
        command = compiler + shlex.join(run.json["cflags"] + run.json["libs"])
    elif format == "pkg-config":
        workspace.write("torch.pc", run.stdout)
        command = f'eval "{compiler} $(pkg-config --cflags --libs ./torch.pc)"'
    else:
        lines = ["cmake_minimum_required(VERSION 3.22)", "project(op CXX)", run.stdout, "add_library(op MODULE op.cc)"]
        workspace.write("CMakeLists.txt", "\n".join([*lines, "target_link_libraries(op PRIVATE kilter::torch)"]))
        command = "cmake -G Ninja -B build && cmake --build build"
    built = workspace.run("sh", "-c", command)
    assert built.status == 0, built.stdout + built.stderr


def test_cuda_needs_a_toolkit_of_the_same_major_version(workspace):
    add_torch(workspace, workspace.site)
    workspace.write("cuda/include/cuda_runtime_api.h", "#define CUDART_VERSION  12040\n")
    given = flags(workspace, "torch", "--nvcc", CUDA_HOME="cuda")
    assert {f"-I{workspace.project}/cuda/include", "-lcudart", "-ltorch_cuda", "--expt-relaxed-constexpr"} <= set(given)
    architectures = [flag for flag in given if "gencode" in flag]
    assert architectures == ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=compute_90"]
    assert "--expt-relaxed-constexpr" not in flags(workspace, "torch", "--cuda", CUDA_HOME="cuda")

    workspace.write("cuda/include/cuda_runtime_api.h", "#define CUDART_VERSION  13000\n")
    workspace.kilter("flags", "torch", "--cuda", CUDA_HOME="cuda").assert_refused("built with CUDA 12.8")
    workspace.kilter("flags", "torch", "--cuda", CUDA_HOME="none").assert_refused("no CUDA toolkit")


def test_cuda_is_refused_for_a_cpu_build(workspace):
    add_torch(workspace, workspace.site, cuda="None")
    workspace.kilter("flags", "torch", "--cuda").assert_refused("not built for CUDA")


def test_tensorflow_is_linked_by_its_versioned_name(workspace):
    tensorflow = add_tensorflow(workspace, workspace.site)
    compile_library(tensorflow / "libtensorflow_framework.so.2", TENSORFLOW_ABI)
    assert flags(workspace, "tensorflow") == [
        f"-I{tensorflow}/include",
        "-D_GLIBCXX_USE_CXX11_ABI=1",
        "-DEIGEN_MAX_ALIGN_BYTES=64",
        "--std=c++17",
        f"-L{tensorflow}",
        "-l:libtensorflow_framework.so.2",
    ]


def test_a_monolithic_tensorflow_links_nothing(workspace):
    tensorflow = add_tensorflow(workspace, workspace.site, sysconfig="")
    compile_library(tensorflow / EXTENSION, TENSORFLOW_ABI, "-D_GLIBCXX_USE_CXX11_ABI=0")
    assert flags(workspace, "tensorflow") == [f"-I{tensorflow}/include", "-D_GLIBCXX_USE_CXX11_ABI=0"]


def test_a_lost_library_is_not_taken_for_a_monolithic_build(workspace):
    tensorflow = add_tensorflow(workspace, workspace.site)
    library = tensorflow / "libtensorflow_framework.so.2"
    compile_library(library, TENSORFLOW_ABI)
    compile_library(tensorflow / EXTENSION, "", "-Wl,--no-as-needed", library)
    library.unlink()
    workspace.kilter("flags", "tensorflow").assert_refused("has lost its libtensorflow_framework")


@pytest.mark.parametrize("given", ["mac", "mac/bin/python", "mac/lib/python3.12/site-packages"])
def test_tensorflow_for_macos(workspace, given):
    workspace.write("mac/bin/python", MACH_O).chmod(0o755)
    tensorflow = add_tensorflow(workspace, workspace.project / "mac/lib/python3.12/site-packages")
    for version in ("", ".2", ".2.16.2"):
        workspace.write(tensorflow / f"libtensorflow_framework{version}.dylib", MACH_O)
    assert flags(workspace, "tensorflow", "--libs", "-p", given) == [f"-L{tensorflow}", "-ltensorflow_framework.2"]


def test_jax_is_only_headers(workspace):
    workspace.install("jaxlib", "0.7.2", {"jaxlib/__init__.py": "", "jaxlib/include/xla/ffi/api/c_api.h": ""})
    assert flags(workspace, "jax") == [f"-I{workspace.site}/jaxlib/include", "-std=c++17"]
    assert flags(workspace, "jax", "--libs") == []


def test_a_damaged_library_is_named(workspace):
    library = add_torch(workspace, workspace.site) / "lib/libc10.so"
    library.write_bytes(library.read_bytes()[:100])
    workspace.kilter("flags", "torch").assert_refused("libc10.so")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a framework"),
        (["mxnet"], "mxnet"),
        (["torch"], "torch is not installed"),
        (["torch", "jax"], "only one"),
        (["torch", "--format", "make"], "make"),
        (["torch", "--python", "/no/such"], "/no/such"),
    ],
)
def test_bad_input(workspace, arguments, cause):
    workspace.kilter("flags", *arguments).assert_refused(cause)
