"""Small real libraries that stand in for those of frameworks, with made-up GPU code."""

import struct
import subprocess
import tempfile
from pathlib import Path


def fatbin(images: str, ptx_version: int) -> bytes:
    """One container. `images` is such as "sm_80 compute_90"."""
    entries = b""
    for image in images.split():
        kind, _, architecture = image.partition("_")
        major, minor = divmod(ptx_version, 10)
        header = struct.pack("<HHIQ8xHHI", 2 if kind == "sm" else 1, 0x101, 64, 8, minor, major, int(architecture))
        entries += header.ljust(64 + 8, b"\0")
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def library(
    soname: str, source: str = "", *flags: str, needs: tuple[str, ...] = (), images: str = "", ptx_version: int = 84
) -> bytes:
    if images:
        data = ", ".join(map(str, fatbin(images, ptx_version)))
        source += f'\n__attribute__((section(".nv_fatbin"), used)) static const unsigned char code[] = {{{data}}};'
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for needed in needs:
            (folder / needed).write_bytes(library(needed))
        command = ["gcc", "-w", "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", "out", f"-Wl,-soname,{soname}"]
        subprocess.run([*command, "-Wl,--no-as-needed", *needs, *flags], input=source.encode(), cwd=folder, check=True)
        return (folder / "out").read_bytes()


def ptxas(version: str) -> bytes:
    release = version.rpartition(".")[0]
    return library("ptxas", f'const char banner[] = "Cuda compilation tools, release {release}, V{version}";')


def cudnn(minor: int, images: str = "sm_75 sm_80 sm_90") -> dict[str, bytes]:
    """The files of a cuDNN 9, by name."""
    version = 9 << 16 | minor << 8
    origin = "-Wl,--enable-new-dtags,-rpath,$ORIGIN"
    return {
        "libcudnn.so.9": library("libcudnn.so.9", "", origin),
        "libcudnn_graph.so.9": library("libcudnn_graph.so.9", f"const int cudnn_graph_version = {version};"),
        "libcudnn_ops.so.9": library(
            "libcudnn_ops.so.9", f"const int cudnn_ops_infer_version = {version};", images=images
        ),
        "libcudnn_cnn.so.9": library("libcudnn_cnn.so.9"),
    }
