"""A package index on loopback, which can also be as awkward as users' indexes are."""

import base64
import hashlib
import html
import io
import json
import platform
import ssl
import sys
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from loopback import QuietHandler, Server

Files = Mapping[str, str | bytes]
NATIVE = f"py3-none-manylinux_2_17_{platform.machine()}"
PYTHON = f"3.{sys.version_info.minor}"


@dataclass
class File:
    project: str
    name: str
    data: bytes
    day: str

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def metadata(name: str, version: str, requires: Sequence[str]) -> str:
    extras = {line.split('"')[-2] for line in requires if "extra ==" in line}
    lines = ["Metadata-Version: 2.4", f"Name: {name}", f"Version: {version}"]
    lines += [f"Provides-Extra: {extra}" for extra in sorted(extras)] + [f"Requires-Dist: {line}" for line in requires]
    return "\n".join(lines) + "\n"


def wheel(name: str, version: str, files: Files, requires: Sequence[str], tag: str, scripts: str = "") -> bytes:
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    members = dict(files) | {
        f"{info}/METADATA": metadata(name, version, requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{scripts}\n",
    }
    buffer, record = io.BytesIO(), f"{info}/RECORD,,\n"
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, contents in members.items():
            data = contents.encode() if isinstance(contents, str) else contents
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record += f"{path},sha256={digest},{len(data)}\n"
            archive.writestr(path, data)
        archive.writestr(f"{info}/RECORD", record)
    return buffer.getvalue()


class Index(Server):
    """It is also a proxy, which answers for any host itself and never connects to one."""

    def __init__(self) -> None:
        super().__init__(Handler)
        # By the path of each index that it serves.
        self.files: dict[str, list[File]] = {}
        self.has_json = self.has_ranges = True
        self.login = ""
        self.certificate: Path | None = None
        self.busy_answers: list[int] = []
        self.corrupts = ""
        # The path and the Range header of each.
        self.requests: list[tuple[str, str]] = []
        self.origin = f"http://{self.host}"
        self.url = f"{self.origin}/simple"
        self.start()

    def add(
        self,
        name: str,
        version: str,
        files: Files | str = "",
        requires: Sequence[str] = (),
        *,
        tag: str = "py3-none-any",
        day: str = "2026-01-01",
        scripts: str = "",
        at: str = "/simple",
    ) -> File:
        """Text in place of `files` is the package's __init__.py."""
        stem = name.replace("-", "_")
        members = {f"{stem}/__init__.py": files} if isinstance(files, str) else files
        file = File(name, f"{stem}-{version}-{tag}.whl", wheel(name, version, members, requires, tag, scripts), day)
        self.files.setdefault(at, []).append(file)
        return file

    def add_source(self, name: str, version: str) -> None:
        """Its build backend is in it, and makes a wheel with an empty package."""
        built = wheel(name, version, {f"{name}/__init__.py": ""}, (), "py3-none-any")
        backend = (
            "def build_wheel(folder, *settings, **more):\n"
            f"    open(folder + '/{name}-{version}-py3-none-any.whl', 'wb').write({built!r})\n"
            f"    return '{name}-{version}-py3-none-any.whl'\n"
        )
        project = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for path, text in {"backend.py": backend, "pyproject.toml": project}.items():
                member = tarfile.TarInfo(f"{name}-{version}/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        file = File(name, f"{name}-{version}.tar.gz", buffer.getvalue(), "2026-01-01")
        self.files.setdefault("/simple", []).append(file)

    def downloads(self, file: File) -> int:
        """How often it was fetched whole."""
        return self.requests.count((f"/files/{file.name}", ""))


class Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Index

    def do_CONNECT(self) -> None:
        assert self.server.certificate
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server.certificate)
        Handler(context.wrap_socket(self.connection, server_side=True), self.client_address, self.server)
        self.close_connection = True

    def do_HEAD(self) -> None:
        self.do_GET()

    def do_GET(self) -> None:
        index, path = self.server, unquote(urlsplit(self.path).path)
        if self.command == "GET":
            index.requests.append((path, self.headers.get("Range", "")))
        if index.login and self.headers["Authorization"] != f"Basic {base64.b64encode(index.login.encode()).decode()}":
            return self.answer(401, WWW_Authenticate='Basic realm="index"')
        if index.busy_answers and self.headers["Range"] and "uv/" not in self.headers.get("User-Agent", ""):
            return self.answer(index.busy_answers.pop(), Retry_After="0")
        folder, _, name = path.rstrip("/").rpartition("/")
        if folder == "/files":
            found = [file for files in index.files.values() for file in files if file.name == name]
            return self.send_file(found[0]) if found else self.answer(404)
        files = [file for file in index.files.get(folder, []) if file.project == name]
        return self.send_page(files) if files else self.answer(404)

    def send_page(self, files: list[File]) -> None:
        if self.server.has_json:
            listed = [
                {
                    "filename": file.name,
                    "url": f"/files/{quote(file.name)}",
                    "hashes": {"sha256": file.sha256},
                    "size": len(file.data),
                    "upload-time": f"{file.day}T12:00:00Z",
                }
                for file in files
            ]
            page = json.dumps({"meta": {"api-version": "1.1"}, "name": files[0].project, "files": listed})
            return self.answer(200, page.encode(), Content_Type="application/vnd.pypi.simple.v1+json")
        links = [f'<a href="../../files/{quote(f.name)}#sha256={f.sha256}">{html.escape(f.name)}</a>' for f in files]
        return self.answer(200, "<br>".join(links).encode(), Content_Type="text/html")

    def send_file(self, file: File) -> None:
        data, wanted = file.data, self.headers.get("Range", "")
        if not self.server.has_ranges or not wanted:
            if file.project == self.server.corrupts and self.command == "GET":
                data = wheel(file.project, file.name.split("-")[1], {"other.py": ""}, (), "py3-none-any")
            return self.answer(200, data, **({"Accept_Ranges": "bytes"} if self.server.has_ranges else {}))
        first, _, last = wanted.removeprefix("bytes=").partition("-")
        start = int(first) if first else max(0, len(data) - int(last))
        end = min(int(last) + 1, len(data)) if first and last else len(data)
        return self.answer(206, data[start:end], Content_Range=f"bytes {start}-{end - 1}/{len(data)}")
