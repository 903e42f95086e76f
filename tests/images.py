"""Images made without an engine, and a registry on loopback that serves them."""

import base64
import functools
import gzip
import hashlib
import io
import json
import re
import ssl
import subprocess
import tarfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from loopback import QuietHandler, Server

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
LIBRARIES = "usr/lib/x86_64-linux-gnu"
SITE = "usr/lib/python3/dist-packages"


@dataclass
class Link:
    target: str
    kind: bytes = tarfile.SYMTYPE


FOLDER = Link("", tarfile.DIRTYPE)
Files = Mapping[str, str | bytes | Link]


def tar(files: Files, form: int = tarfile.PAX_FORMAT) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=form) as archive:
        for name, contents in files.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(contents, Link):
                member.type, member.linkname = contents.kind, contents.target
                archive.addfile(member)
            else:
                data = contents.encode() if isinstance(contents, str) else contents
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@functools.cache
def system_layer() -> bytes:
    """Just enough of Debian's own Python to run, and to load a library with ctypes."""
    python = Path("/usr/bin/python3").resolve()
    standard = Path("/usr/lib") / python.name
    binaries = [python, *standard.glob("lib-dynload/_ctypes.*")]
    packages = ("encodings", "ctypes", "importlib", "collections")
    paths = [*binaries, *standard.glob("*.py"), *(path for name in packages for path in standard.glob(f"{name}/*.py"))]
    files: dict[str, str | bytes | Link] = {str(path)[1:]: path.read_bytes() for path in paths}
    for path in re.findall(r"(/\S+) \(", subprocess.check_output(["ldd", *binaries], text=True)):
        files[f"{LIBRARIES}/{Path(path).name}"] = Path(path).read_bytes()
    files["lib"] = Link("usr/lib")
    files["lib64/ld-linux-x86-64.so.2"] = Link("/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2")
    files["usr/bin/python3"] = Link(python.name)
    files["etc/os-release"] = 'ID=tiny\nVERSION_ID="1"\n'
    files[SITE] = FOLDER
    return tar(files)


@functools.cache
def gzipped(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=1, mtime=0)


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def configuration(layers: Sequence[bytes], architecture: str = "amd64", **start: Any) -> bytes:
    contents = {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}
    return json.dumps({"os": "linux", "architecture": architecture, "config": start, "rootfs": contents}).encode()


def saved_archive(images: Mapping[str, Sequence[bytes]]) -> bytes:
    """What `docker save` wrote before version 25: a layer that comes twice is a link to the first."""
    files: dict[str, str | bytes | Link] = {}
    listing = []
    for name, layers in images.items():
        config = configuration(layers)
        files[f"{digest(config)[7:]}.json"] = config
        paths = []
        for layer in layers:
            first = next((path for path, contents in files.items() if contents == layer), None)
            paths.append(f"{len(files)}/layer.tar")
            files[paths[-1]] = Link(f"../{first}") if first else layer
        listing.append({"Config": f"{digest(config)[7:]}.json", "RepoTags": [name], "Layers": paths})
    return tar(files | {"manifest.json": json.dumps(listing)})


@dataclass
class Store:
    """Blobs by their digests, and manifests by their tags."""

    blobs: dict[str, bytes] = field(default_factory=dict)
    tags: dict[str, dict[str, Any]] = field(default_factory=dict)

    def put(self, data: bytes, media_type: str) -> dict[str, Any]:
        self.blobs[digest(data)] = data
        return {"mediaType": media_type, "digest": digest(data), "size": len(data)}

    def manifest(self, stored: Sequence[bytes], config: bytes) -> dict[str, Any]:
        document = {
            "schemaVersion": 2,
            "config": self.put(config, "application/vnd.oci.image.config.v1+json"),
            "layers": [self.put(layer, "application/vnd.oci.image.layer.v1.tar+gzip") for layer in stored],
        }
        return self.put(json.dumps(document).encode(), MANIFEST)

    def image(self, *above: Files, **start: Any) -> dict[str, Any]:
        layers = [system_layer(), *map(tar, above)]
        return self.manifest([gzipped(layer) for layer in layers], configuration(layers, **start))

    def index(self, manifests: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        listed = [
            manifest | {"platform": dict(zip(("os", "architecture", "variant"), platform.split("/"), strict=False))}
            for platform, manifest in manifests.items()
        ]
        return self.put(json.dumps({"schemaVersion": 2, "manifests": listed}).encode(), INDEX)

    def layout(self) -> dict[str, bytes]:
        named = [one | {"annotations": {"org.opencontainers.image.ref.name": tag}} for tag, one in self.tags.items()]
        return {
            "oci-layout": b'{"imageLayoutVersion": "1.0.0"}',
            "index.json": json.dumps({"schemaVersion": 2, "manifests": named}).encode(),
            **{"blobs/" + name.replace(":", "/"): data for name, data in self.blobs.items()},
        }


class Registry(Server):
    """Serves a store as one repository. `scheme` is "", "Basic" or "Bearer"."""

    USER, PASSWORD, REFRESH_TOKEN = "ada", "pass:word", "refresh+token"

    def __init__(self, store: Store, certificate: Path | None = None) -> None:
        super().__init__(Handler)
        self.store = store
        self.repository = "team/app"
        self.scheme = ""
        self.is_public = False
        self.uses_of_token = 1000
        self.tokens: dict[str, int] = {}
        self.storage: Registry | None = None
        self.requests: list[tuple[str, str]] = []
        self.origin = f"http{'s' if certificate else ''}://{self.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.start()

    @property
    def login(self) -> str:
        return base64.b64encode(f"{self.USER}:{self.PASSWORD}".encode()).decode()


class Handler(QuietHandler):
    server: Registry

    def grant(self, query: dict[str, list[str]], is_known: bool, name: str) -> None:
        if not is_known or query.get("scope") != ["repository:team/app:pull"] or query.get("service") != ["a, b"]:
            return self.answer(401)
        token = f"token-{len(self.server.requests)}-{threading.get_ident()}"
        self.server.tokens[f"Bearer {token}"] = self.server.uses_of_token
        return self.answer(200, json.dumps({name: token}).encode())

    def is_allowed(self, shown: str) -> bool:
        if self.server.scheme != "Bearer":
            return not self.server.scheme or shown == f"Basic {self.server.login}"
        self.server.tokens[shown] = self.server.tokens.get(shown, 0) - 1
        return self.server.tokens[shown] >= 0

    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.grant(form, form.get("refresh_token") == [self.server.REFRESH_TOKEN], "access_token")

    def do_GET(self) -> None:
        server, url, shown = self.server, urlsplit(self.path), self.headers.get("Authorization", "")
        server.requests.append((self.path, shown))
        if url.path == "/token":
            return self.grant(parse_qs(url.query), server.is_public or shown == f"Basic {server.login}", "token")
        if not self.is_allowed(shown):
            return self.answer(401, WWW_Authenticate=f'{server.scheme} service="a, b",realm="{server.origin}/token"')
        kind, _, name = url.path.removeprefix(f"/v2/{server.repository}/").partition("/")
        if kind == "tags":
            return self.list_tags(parse_qs(url.query).get("last", [""])[0])
        if kind == "blobs" and server.storage:
            return self.answer(307, Location=server.storage.origin + self.path)
        name = server.store.tags.get(name, {"digest": name})["digest"]
        if name not in server.store.blobs:
            return self.answer(404, b'{"errors": [{"message": "unknown to registry"}]}')
        return self.answer(200, server.store.blobs[name], Docker_Content_Digest=name)

    def list_tags(self, last: str) -> None:
        page = [tag for tag in sorted(self.server.store.tags) if tag > last][:3]
        more = {"Link": f'</v2/{self.server.repository}/tags/list?last={page[-1]}>; rel="next"'} if page else {}
        self.answer(200, json.dumps({"tags": page}).encode(), **more)
