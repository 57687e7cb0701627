"""Serving the viewer's page, and the scene of a file that may change."""

import contextlib
import secrets
import socket
import socketserver
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from ipca_ros.errors import InputError, blaming
from ipca_ros.viz.viewer import files_of, read_scene

_PAGE = Path(__file__).parent / "page"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    # The browser may load nothing but our own files, and may send nothing elsewhere.
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class FollowedFile:
    """A file's scene, which is read again when the file has changed. Safe from any thread."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._marks: list[tuple[int, ...]] | None = None
        self._version, self._scene = "", b""
        self.newest()

    def newest(self) -> tuple[str, bytes]:
        """A version that changes with the scene, and the scene."""
        with self._lock:
            with blaming(self._path):
                found = [each.stat() for each in files_of(self._path) if each.exists()]
            marks: list[tuple[int, ...]] = [(f.st_ino, f.st_mtime_ns, f.st_size) for f in found]
            if marks != self._marks:
                self._scene = read_scene(self._path)
                self._version, self._marks = f'"{secrets.token_hex(8)}"', marks
            return self._version, self._scene


class Server(socketserver.ThreadingTCPServer):
    """It only answers GET, and only under a secret path.

    Loopback alone would leave the map open to any web page whose name is made to point at this
    machine, and another address to anyone on the network.
    """

    daemon_threads = True
    allow_reuse_address = True

    def __init__(self, path: Path, host: str = "127.0.0.1", port: int = 0) -> None:
        """The file is read at once. Port 0 is any free one."""
        if not host:  # A socket would take it for every interface.
            raise InputError("the host is empty: give an address, such as 127.0.0.1")
        self.file = FollowedFile(path)
        self.prefix = f"/{secrets.token_urlsafe(12)}/"
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with blaming(f"cannot listen on port {port} of {host}"):
            super().__init__((host, port), _Handler)

    @property
    def port(self) -> int:
        return self.socket.getsockname()[1]

    @property
    def url(self) -> str:
        host = self.socket.getsockname()[0]
        if host in ("0.0.0.0", "::"):
            host = socket.gethostname()
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}{self.prefix}"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 300  # seconds; enough to send the largest scene over a poor wireless link

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The user closed the page.
            super().handle()

    def do_GET(self) -> None:
        prefix = self.server.prefix
        allowed = secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode())
        name = self.path[len(prefix) :] or "index.html"
        files = {each.name: each for each in _PAGE.iterdir() if each.suffix in _TYPES}
        if allowed and name == "scene":
            self._send_scene()
        elif allowed and name in files:
            self._send(HTTPStatus.OK, files[name].read_bytes(), _TYPES[files[name].suffix])
        else:
            self._send(HTTPStatus.NOT_FOUND, b"Open the whole address that `ipca view` printed.")

    def _send_scene(self) -> None:
        try:
            version, scene = self.server.file.newest()
        except InputError as error:
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, str(error).encode(errors="replace"))
            return
        if self.headers["If-None-Match"] == version:
            self._send(HTTPStatus.NOT_MODIFIED, b"", ETag=version)
        else:
            self._send(HTTPStatus.OK, scene, "application/octet-stream", ETag=version)

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "text/plain", **more: str) -> None:
        self.send_response(status)
        content = {"Content-Type": kind, "Content-Length": str(len(body))}
        for name, value in (_HEADERS | content | more).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The page asks every second, which would fill the terminal."""
