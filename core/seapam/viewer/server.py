"""The review page's server. Only this computer can reach it, and only the page may use it."""

import json
from contextlib import suppress
from hmac import compare_digest
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from secrets import token_urlsafe
from socketserver import ThreadingTCPServer
from sys import platform
from threading import Event, Thread
from time import monotonic
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from seapam.base.errors import PamError, UsageError
from seapam.base.storage import Location, as_path
from seapam.viewer.review import Review
from seapam.viewer.session import ReviewSession

_HOST = "127.0.0.1"
_FILES = {path.name: path for path in (Path(__file__).parent / "page").iterdir()}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; media-src blob:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LONGEST_REQUEST = 10_000
_TICK_S = 0.2
_DETECTIONS_PER_IDLE_S = 20_000  # rewriting a large presence table waits for a longer pause


class ReviewServer:
    """A context manager that serves the review page at `url`, and updates presence on leaving."""

    def __init__(self, results: Location, port: int = 0) -> None:
        if not 0 <= port < 2**16:
            raise UsageError(f"The port must be from 1 to 65535, not {port}.")
        session = ReviewSession(as_path(results))
        try:
            self._server = _Server(port, session)
        except OSError as error:
            raise PamError(
                f"Port {port} cannot be used: {error.strerror}. Give another, or leave it out."
            ) from error
        self.url = f"http://{_HOST}:{self._server.server_address[1]}/{self._server.token}/"

    @property
    def reviews(self) -> list[Review]:
        """The reviews of the studies that were opened."""
        return list(self._server.session.reviews.values())

    def __enter__(self) -> Self:
        Thread(target=self._server.serve_forever, args=[_TICK_S], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        for review in self.reviews:
            review.close()

    def wait(self) -> None:
        """Block until the person finishes on the page. Presence is rewritten in their pauses."""
        server, written_s = self._server, 0.0
        while not server.finished.wait(_TICK_S):
            rows = sum(len(review.snapshot.timelines.detections) for review in self.reviews)
            if written_s < server.last_action_s < monotonic() - 0.5 - rows / _DETECTIONS_PER_IDLE_S:
                written_s = server.last_action_s
                for review in self.reviews:
                    with suppress(PamError, OSError):  # open in a spreadsheet; said at the end
                        review.close()


class _Server(ThreadingTCPServer):
    """The HTTP server, with the session and the secret token that each address must hold."""

    daemon_threads = True
    allow_reuse_address = platform != "win32"  # where it would share a port that is in use
    request_queue_size = 64

    def __init__(self, port: int, session: ReviewSession) -> None:
        super().__init__((_HOST, port), _Handler)
        self.session, self.token, self.finished = session, token_urlsafe(16), Event()
        self.last_action_s = monotonic()


class _Handler(BaseHTTPRequestHandler):
    """Checks each request, and answers it from the page's files or the review session."""

    server: _Server
    timeout = 60
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the page has moved on
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        """Answer a GET or a POST that has the token, with any error as JSON for the page."""
        url = urlsplit(self.path)
        token, slash, name = url.path[1:].partition("/")
        if not (
            self._is_from_here()
            and slash
            and compare_digest(token.encode(), self.server.token.encode())
        ):
            message = b"Open the whole address that pam review printed.\n"
            return self._send(HTTPStatus.FORBIDDEN, message, "text/plain")
        try:
            if self.command == "POST":
                self._post(name)
            else:
                self._get(name or "index.html", dict(parse_qsl(url.query)))
        except PamError as error:
            self._json({"error": str(error)}, HTTPStatus.CONFLICT)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            self._json({"error": "There is no such thing here."}, HTTPStatus.NOT_FOUND)
        except ConnectionError:
            raise
        except OSError as error:
            problem = f"The results folder cannot be used: {error.strerror}."
            self._json({"error": problem}, HTTPStatus.INSUFFICIENT_STORAGE)

    do_POST = do_GET

    def _is_from_here(self) -> bool:
        """Whether the request is the page's. Another site cannot send these headers."""
        port, host = self.server.server_address[1], self.headers["Host"]
        is_link = self.headers["Sec-Fetch-Mode"] == "navigate"  # as from a notebook, with the token
        return (
            host in (f"{_HOST}:{port}", f"localhost:{port}")
            and self.headers["Origin"] in (None, f"http://{host}")
            and (is_link or self.headers["Sec-Fetch-Site"] in (None, "same-origin"))
        )

    def _get(self, name: str, request: dict[str, str]) -> None:
        """Send a sound, a spectrogram, the precision, nearby boxes or one of the page's files."""
        session = self.server.session
        if name == "sound":
            sound = session.sound(request)
            self._send(HTTPStatus.OK, sound.wav, "audio/wav", Speed=str(sound.speed))
        elif name == "precision":
            self._json(session.precision())
        elif name in ("view", "around"):
            self._json(session.view(request) if name == "view" else session.around(request))
        else:
            self._send(HTTPStatus.OK, _FILES[name].read_bytes(), _TYPES[_FILES[name].suffix])

    def _post(self, action: str) -> None:
        """Carry out an action whose details are the request's JSON, and send the new state."""
        length = int(self.headers["Content-Length"])
        if not 0 <= length <= _LONGEST_REQUEST:
            raise ValueError(length)
        request = json.loads(self.rfile.read(length))
        if action == "finish":
            self._json({})
            self.server.finished.set()
        else:
            state = self.server.session.act(action, request)
            self.server.last_action_s = monotonic()
            self._json(state)

    def _json(self, content: object, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(status, json.dumps(content).encode(), "application/json")

    def _send(self, status: HTTPStatus, content: bytes, kind: str, **more: str) -> None:
        self.send_response(status)
        headers = {"Content-Type": kind, "Content-Length": str(len(content))}
        for name, value in (headers | _HEADERS | more).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
