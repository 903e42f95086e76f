"""Checks against a machine, on stand-ins that have the files of the real frameworks."""

import json
import platform

import pytest
from binaries import cudnn, fatbin, library, ptxas

A100 = ("--gpu", "A100", "--driver", "550.54.14")
LOADER = "import ctypes, os\nctypes.CDLL(os.path.join(os.path.dirname(__file__), {!r}))\n"
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="about x86-64")


def install_cudnn(workspace, minor, **options):
    files = {f"nvidia/cudnn/lib/{name}": data for name, data in cudnn(minor, **options).items()}
    workspace.install("nvidia-cudnn-cu12", f"9.{minor}.0", files)


def install_torch(workspace, images="sm_70 sm_80 sm_90", version="cuda = '12.4'", **options):
    files = {"torch/__init__.py": "", "torch/version.py": f"debug = False\n{version}\n"}
    if "'" in version and "cuda" in version:
        search = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../../nvidia/cudnn/lib"
        files |= {
            "torch/__init__.py": LOADER.format("lib/libtorch_cuda.so"),
            "torch/lib/libtorch_global_deps.so": library("libtorch_global_deps.so"),
            "torch/lib/libtorch_cuda.so": library(
                "libtorch_cuda.so", "", search, needs=("libcudnn.so.9",), images=images, **options
            ),
            "torch/include/caffe2/core/macros.h": '{"CUDNN_VERSION", "9.5.1"}',
        }
        install_cudnn(workspace, 5)
    workspace.install("torch", "2.6.0", files)


def install_jax(workspace, ptxas_version=None):
    pin = ['libtpu==0.0.20; extra == "tpu"']
    workspace.install("jax", "0.7.1", {"jax/__init__.py": "import jaxlib\nupdate = print"}, pin)
    workspace.install("jaxlib", "0.7.1", {"jaxlib/__init__.py": "", "jaxlib/plugin_support.py": ""})
    if ptxas_version is None:
        return
    plugin = library("plugin.so", "", "-Wl,-rpath,$ORIGIN/../../nvidia/all/lib", images="sm_80 sm_90 compute_90")
    workspace.install("jax-cuda12-pjrt", "0.7.1", {"jax_plugins/xla_cuda12/xla_cuda_plugin.so": plugin})
    workspace.install("jax-cuda12-plugin", "0.7.1", {})
    names = ["cudart.so.12", "cublas.so.12", "cufft.so.11", "cupti.so.12", "cusparse.so.12", "cusolver.so.11"]
    workspace.install("nvidia-all", "1", {f"nvidia/all/lib/lib{name}": library(f"lib{name}") for name in names})
    tools = {"nvidia/cuda_nvcc/bin/ptxas": ptxas(ptxas_version), "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc": ""}
    workspace.install("nvidia-cuda-nvcc-cu12", ptxas_version, tools)
    (workspace.site / "nvidia/cuda_nvcc/bin/ptxas").chmod(0o755)


def install_native(workspace, *arguments, **options):
    files = {"fast/__init__.py": LOADER.format("lib.so"), "fast/lib.so": library("lib.so", *arguments, **options)}
    workspace.install("fast", "1.0", files)


def codes(workspace, code, *flags, **variables):
    return workspace.check("--json", "-c", code, *flags, **variables).codes


@pytest.mark.parametrize(
    ("gpu", "driver", "expected"),
    [
        ("RTX 4090", "525.60.13", []),
        ("H100", "580", []),
        ("H100", "525", []),
        ("RTX 5090", "580", [("error", "gpu-arch")]),
        ("P100", "550", [("error", "gpu-arch")]),
        ("V100", "550", [("error", "gpu-arch")]),  # torch has kernels for it, and cuDNN none
        ("A100", "525.53", [("error", "driver-too-old")]),
        ("none", "470", []),
    ],
)
def test_torch_on_a_gpu(workspace, gpu, driver, expected):
    install_torch(workspace)
    assert codes(workspace, "import torch", "--gpu", gpu, "--driver", driver) == expected


def test_a_build_for_older_gpus(workspace, snapshot):
    install_torch(workspace)
    workspace.write("train.py", "import os\nimport torch.version\n")
    run = workspace.check("train.py", "--gpu", "rtx5090", "--driver", "580.65.06")
    run.stdout = run.stdout.partition("\n\n")[2]
    snapshot(run)


def test_ptx_needs_a_driver_as_new_as_its_compiler(workspace):
    install_torch(workspace, images="sm_75 compute_75", ptx_version=84)
    assert codes(workspace, "import torch", "--gpu", "A100", "--driver", "550") == []
    assert codes(workspace, "import torch", "--gpu", "A100", "--driver", "535") == [("error", "driver-too-old")]


def test_what_may_not_happen_is_not_an_error(workspace):
    install_torch(workspace)
    unfit = ("--gpu", "B200", "--driver", "580")
    assert codes(workspace, "import torch", *unfit, "--gpu", "H100") == [("warning", "gpu-arch")]
    assert codes(workspace, "import random\nif random.random() > 0.5: import torch", *unfit) == [
        ("warning", "gpu-arch")
    ]
    assert codes(workspace, "import os\nos.environ['CUDA_VISIBLE_DEVICES'] = ''\nimport torch", *unfit) == []
    assert codes(workspace, "import os", *unfit) == []


def test_unknown_facts_leave_it_undecided(workspace):
    install_torch(workspace)
    workspace.write("gpu.json", '{"kilter_target": 1, "gpus": ["H100"]}')
    (answer,) = workspace.check("--json", "-c", "import torch", "--target", "gpu.json").json["answers"]
    assert answer["verdict"] == "undecided"
    assert "--driver" in answer["undecided_because"][0]


def test_a_rocm_build_is_undecided(workspace):
    install_torch(workspace, version="hip = '6.2.4'")
    assert workspace.check("--json", *A100).json["verdict"] == "undecided"


def test_the_whole_environment_judges_a_framework_once(workspace):
    install_torch(workspace)
    workspace.install("trainer", "1.0", {"trainer.py": "import torch"})
    (finding,) = workspace.check("--json", "--gpu", "B200", "--driver", "580").json["findings"]
    assert (finding["packages"], finding["affects"]) == (["torch"], ["import torch"])


@pytest.mark.parametrize("parts", [["graph", "ops", "cnn"], ["ops"]])
def test_another_cudnn_on_the_library_path(workspace, parts):
    install_torch(workspace)
    old = cudnn(1)
    for part in parts:
        folder = workspace.write(f"old/libcudnn_{part}.so.9", old[f"libcudnn_{part}.so.9"]).parent
    (finding,) = workspace.check("--json", *A100, LD_LIBRARY_PATH=f"{folder}:/opt").json["findings"]
    assert (finding["severity"], finding["code"]) == ("error", "shadowed-library")
    assert finding["advice"][0]["variables"] == {"LD_LIBRARY_PATH": "/opt"}
    assert workspace.check("--gpu", "none", LD_LIBRARY_PATH=str(folder)).status == 0


def test_an_old_cudnn(workspace):
    install_torch(workspace)
    workspace.write(workspace.site / "torch/include/caffe2/core/macros.h", '{"CUDNN_VERSION", "9.8.0"}')
    assert codes(workspace, "import torch", *A100) == [("error", "cuda-library-too-old")]


def test_the_advised_variables_mend_libraries_that_are_out_of_reach(workspace):
    provider = library("cuda.so", needs=("libcublas.so.12", "libcudnn.so.9"), images="sm_80")
    prefix = "onnxruntime/capi/libonnxruntime_providers_"
    files = {"onnxruntime/__init__.py": "", f"{prefix}cuda.so": provider, f"{prefix}shared.so": library("shared.so")}
    workspace.install("onnxruntime-gpu", "1.20.0", files)
    workspace.install("nvidia-cublas-cu12", "12.4", {"nvidia/cublas/lib/libcublas.so.12": library("libcublas.so.12")})
    install_cudnn(workspace, 5)
    (finding,) = workspace.check("--json", "-c", "import onnxruntime", *A100).json["findings"]
    assert (finding["severity"], finding["code"]) == ("error", "missing-library")
    assert codes(workspace, "import onnxruntime", *A100, **finding["advice"][0]["variables"]) == []


@pytest.mark.parametrize(
    ("version", "gpu", "expected"),
    [
        ("12.6.85", "H100", []),
        ("12.6.77", "H100", [("error", "known-bad-release")]),
        ("12.6.85", "sm_120", [("error", "jit-toolchain")]),
        ("12.8.93", "sm_120", []),
    ],
)
def test_the_ptxas_that_jax_finds(workspace, version, gpu, expected):
    install_jax(workspace, version)
    assert codes(workspace, "import jax", "--gpu", gpu, "--driver", "570") == expected


def test_a_plugin_of_another_release(workspace):
    install_jax(workspace)
    workspace.install("jax-cuda12-plugin", "0.7.2", {})
    assert ("error", "plugin-mismatch") in workspace.check("--json", "--gpu", "none").codes


def test_a_cpu_build_is_an_error_only_where_it_is_relied_on(workspace):
    install_jax(workspace)
    assert workspace.check("--json", *A100).codes == [("error", "cpu-only-build")]
    assert codes(workspace, "import jax", *A100, JAX_PLATFORMS="cpu") == []
    assert codes(workspace, "import jax\njax.update('jax_platforms', 'cpu')", *A100) == []
    install_torch(workspace)
    assert workspace.check("--json", *A100).codes == [("note", "cpu-only-build")]
    assert codes(workspace, "import torch, jax", *A100) == [("note", "cpu-only-build")]
    assert codes(workspace, "import jax", *A100) == [("error", "cpu-only-build")]


@pytest.mark.parametrize(
    ("release", "expected"),
    [(None, [("error", "tpu-runtime")]), ("0.0.20", []), ("0.0.23", [("warning", "tpu-runtime")])],
)
def test_the_libtpu_that_jax_gets(workspace, release, expected):
    install_jax(workspace)
    if release:
        workspace.install("libtpu", release, {"libtpu/__init__.py": "", "libtpu/libtpu.so": library("libtpu.so")})
    assert codes(workspace, "import jax", "--tpu", "v5e", "--gpu", "none") == expected


def test_torch_xla_falling_to_the_cpu_is_a_fault_unless_the_user_asks_for_it(workspace):
    falls = "import os\nos.environ.setdefault('PJRT_DEVICE', 'CPU')\n"
    workspace.install("torch_xla", "2.9.0", {"torch_xla/__init__.py": falls}, ['libtpu==0.0.21; extra == "tpu"'])
    workspace.write("settings.py", falls)
    assert workspace.check("-c", "import torch_xla", "--tpu", "v5e", "--json").codes == [("error", "tpu-runtime")]
    assert workspace.check("-c", "import settings, torch_xla", "--tpu", "v5e").status == 0
    assert workspace.check("-c", "import torch_xla", "--tpu", "v5e", PJRT_DEVICE="CPU").status == 0


def test_a_wheel_for_a_newer_cuda_over_its_twin(workspace):
    for major in (11, 12):
        nccl = library("libnccl.so.2", f"char cuda[{major * 1000}] = {{1}};")
        workspace.install(f"nvidia-nccl-cu{major}", "2.20.5", {"nvidia/nccl/lib/libnccl.so.2": nccl})
    assert workspace.check("--json", *A100).codes == [("warning", "overwritten-files")]
    assert workspace.check("--json", "--gpu", "A100", "--driver", "520").codes == [("error", "overwritten-files")]


def test_gpu_code_in_another_package_is_a_warning(workspace):
    install_native(workspace, images="sm_90")
    assert codes(workspace, "import fast", *A100) == [("warning", "gpu-arch")]


def test_a_built_library_is_loaded_after_its_framework(workspace):
    install_torch(workspace)
    workspace.write("it's.so", library("op.so", needs=("libtorch_cuda.so",), images="sm_90 compute_90"))
    assert workspace.check("it's.so", "--gpu", "H100", "--driver", "550").status == 0
    assert workspace.check("it's.so", "--json", *A100).codes == [("error", "gpu-arch")]
    workspace.write(
        "new.so", library("op.so", "int torch_new(); int f() { torch_new(); }", needs=("libtorch_cuda.so",))
    )
    assert workspace.check("new.so", "--json").codes == [("error", "undefined-symbol")]


def test_a_described_gpu_brings_its_drivers_libraries(workspace):
    install_native(workspace, "int cuInit(); int f() { return cuInit(); }", needs=("libcuda.so.1",))
    assert codes(workspace, "import fast", *A100) == []


def test_symbol_versions_are_judged_against_the_description(workspace):
    install_native(workspace, "int getrandom(); int f() { return getrandom(); }")  # came with glibc 2.25
    assert codes(workspace, "import fast", "--os", "rhel:7") == [("error", "symbol-version")]
    assert codes(workspace, "import fast, ssl, ctypes", "--glibc", "2.25") == []


def test_a_described_system_may_have_any_library_but_no_foreign_cxx(workspace):
    source = "int _ZN3c103newEv(); int f() { return _ZN3c103newEv(); }"
    install_native(workspace, source, needs=("libabsent.so.1",))
    assert codes(workspace, "import fast") == [("error", "missing-library")]
    assert codes(workspace, "import fast", "--os", "debian:12") == []
    install_native(workspace, source)
    assert codes(workspace, "import fast", "--os", "debian:12") == [("error", "undefined-symbol")]


def test_an_executable_stack(workspace):
    install_native(workspace, "", "-Wl,-z,execstack")
    assert codes(workspace, "import fast", "--glibc", "2.40") == []
    assert codes(workspace, "import fast", "--os", "debian:13") == [("error", "executable-stack")]
    (finding,) = workspace.check("--json", "-c", "import fast", "--glibc", "2.42").json["findings"]
    assert codes(workspace, "import fast", "--glibc", "2.42", **finding["advice"][-1]["variables"]) == []


@on_x86
def test_a_library_that_demands_a_cpu_level(workspace):
    install_native(workspace, "", "-Wl,-z,x86-64-v3")
    assert codes(workspace, "import fast", "--cpu", "x86-64-v3") == []
    assert codes(workspace, "import fast", "--cpu", "x86-64-v2") == [("error", "cpu-features")]


@on_x86
def test_the_cpu_guard_of_jaxlib(workspace):
    guard = library("guard.so", 'const char* feature = "AVX";')
    files = {"jaxlib/__init__.py": LOADER.format("cpu_feature_guard.so"), "jaxlib/cpu_feature_guard.so": guard}
    workspace.install("jaxlib", "0.7.1", files)
    assert codes(workspace, "import jaxlib", "--cpu", "x86-64-v2") == [("error", "cpu-features")]
    assert codes(workspace, "import jaxlib", "--cpu", "x86-64-v2+avx") == []


def test_bad_descriptions_are_refused(workspace):
    workspace.check("--gpu", "h10").assert_refused("the nearest are H100")
    workspace.check("--target", "absent.json").assert_refused("absent.json")
    workspace.write("new.json", '{"kilter_target": 2}')
    workspace.check("--target", "new.json").assert_refused("upgrade kilter")
    other = "aarch64" if platform.machine() == "x86_64" else "x86_64"
    workspace.write("other.json", json.dumps({"kilter_target": 1, "architecture": other}))
    workspace.check("--target", "other.json").assert_refused(f"the described machine is {other}")


def test_info_names_the_files_that_will_load(workspace):
    install_torch(workspace)
    install_jax(workspace, "12.8.93")
    old = workspace.write("old/libcudnn_graph.so.9", cudnn(1)["libcudnn_graph.so.9"])
    torch, jax = workspace.kilter("info", "--json", LD_LIBRARY_PATH=str(old.parent)).json["frameworks"]
    assert (torch["build"], torch["kernels"]) == ("CUDA 12.4", "sm_70 sm_80 sm_90, and no PTX")
    assert {"name": old.name, "version": "9.1.0", "path": str(old), "remark": None} in torch["components"]
    assert [part["version"] for part in jax["components"] if part["name"] == "ptxas"] == ["12.8.93"]
    assert "torch 2.6.0, built for CUDA 12.4" in workspace.kilter("info").stdout


def test_info_saves_a_target(workspace):
    install_torch(workspace)
    described = workspace.kilter("info", "--json", "--save", "node.json", "--gpu", "B200", "--driver", "580").json
    run = workspace.check("--json", "--target", "node.json")
    assert run.json["machine"] == described["machine"]
    assert run.codes == [("error", "gpu-arch")]
    assert json.loads((workspace.project / "node.json").read_text())["glibcxx"].startswith("3.4.")
    workspace.kilter("info", "--save", "absent/node.json").assert_refused("cannot write absent/node.json")


def test_a_library_below_the_floor_that_the_plugin_declares(workspace):
    install_jax(workspace, "12.8.93")
    workspace.install("jax-cuda12-plugin", "0.7.1", {}, ['nvidia-all>=2; extra == "with-cuda"'])
    assert codes(workspace, "import jax", *A100) == [("warning", "cuda-library-too-old")]


def test_a_cubin_tells_its_cuda(workspace):
    code = ", ".join(map(str, fatbin("sm_90", 0) + b"Cuda compilation tools, release 13.0, V13.0.88\0"))
    workspace.write(
        "op.so", library("op.so", f'__attribute__((section(".nv_fatbin"))) const char code[] = {{{code}}};')
    )
    assert workspace.check("op.so", "--strict", "--gpu=H100", "--driver=580").status == 0
    assert workspace.check("op.so", "--json", "--gpu=H100", "--driver=550").codes == [("error", "driver-too-old")]


def test_a_notebook_may_install_another_build(workspace):
    install_torch(workspace)
    for first, severity in (("%pip install -U torch", "warning"), ("%matplotlib inline", "error")):
        cells = [{"cell_type": "code", "source": source} for source in (first, "import torch")]
        workspace.write("train.ipynb", json.dumps({"nbformat": 4, "cells": cells}))
        assert workspace.check("train.ipynb", "--json", "--gpu=B200", "--driver=580").codes == [(severity, "gpu-arch")]


def test_triton_needs_a_compiler_that_finds_its_linker(workspace):
    workspace.install("triton", "3.5.0", {"triton/__init__.py": ""})

    def titles(**variables):
        findings = workspace.check("--json", "-c", "import triton", *A100, **variables).json["findings"]
        return [finding["title"] for finding in findings if "Python.h" not in finding["title"]]

    assert titles() == titles(PATH="/absent", CC="/opt/cc") == []
    assert titles(PATH="/absent") == ["triton 3.5.0 finds no C compiler"]
    del workspace.variables["PATH"]
    assert titles() == ["triton 3.5.0 finds no linker, since PATH is not set"]


def test_a_byte_order_mark_does_not_hide_the_users_line(workspace):
    install_torch(workspace, images="sm_70")
    script = workspace.write("train.py", "\ufeffimport torch\r\n")
    assert workspace.check("--json", script, *A100).json["findings"][0]["chain"][0]["file"] == str(script)


def test_a_module_of_the_users_may_keep_jax_on_the_cpu(workspace):
    install_jax(workspace)
    workspace.write("app/__init__.py", "import jax\n")
    assert workspace.check("--json", "app", *A100).codes == [("error", "cpu-only-build")]
    workspace.write("app/__init__.py", "import jax\njax.update('jax_platforms', 'cpu')\n")
    assert workspace.check("--json", "app", *A100).codes == []
