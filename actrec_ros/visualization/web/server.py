"""Serves a page to this computer's browser, and to no other web page."""

import json
import re
import secrets
import threading
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import parse_qsl, unquote

from actrec_ros.core.errors import ErrorCode, InputError

_ASSETS_DIRECTORY = Path(__file__).parents[1] / "assets"
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for SSH tunnels
_MAX_BODY_BYTES = 16 * 2**20
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

JsonObject = dict[str, Any]
Query = Mapping[str, str]


class Response(NamedTuple):
    """The content of a successful response."""

    content_type: str
    body: bytes

    @classmethod
    def from_json(cls, value: object) -> "Response":
        """Return `value` as JSON."""
        return cls("application/json", json.dumps(value).encode())


class Page(Protocol):
    """The routes of one page. They return None for an unknown `route`, and run in any thread.

    An `InputError` is shown to the user. A malformed request may raise `ValueError`, `TypeError`,
    `LookupError` or `AttributeError`.
    """

    html_name: str  # in the assets directory

    def handle_get(self, route: str, query: Query) -> Response | None:
        """Answer a GET request."""

    def handle_post(self, route: str, body: JsonObject) -> Response | None:
        """Answer a POST request."""


class PageServer(ThreadingHTTPServer):
    """Listens on loopback. The page is at `url`, which holds a token that every request needs."""

    def __init__(self, page: Page, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _RequestHandler)
        except OSError as error:
            message = f"port {port}: {error.strerror}; choose another."
            raise InputError(message, ErrorCode.INVALID_ARGUMENT) from None
        self.page = page
        self.token = secrets.token_urlsafe(16)
        self.url = f"http://127.0.0.1:{self.server_port}/{self.token}/"
        self.assets = {
            path.name: path
            for path in _ASSETS_DIRECTORY.iterdir()
            if path.suffix in (".css", ".js")
        }
        self.assets[""] = _ASSETS_DIRECTORY / page.html_name

    def serve_until_interrupted(self, open_browser: bool) -> None:
        """Serve the page until Ctrl-C."""
        if open_browser:  # With some browsers, the call returns only when they are closed.
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            self.serve_forever()


class _RequestHandler(BaseHTTPRequestHandler):
    server: PageServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # The tab was closed.
            self.close_connection = True

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing: a request's path holds the token."""

    def do_GET(self) -> None:
        self._dispatch(self._handle_get)

    def do_POST(self) -> None:
        self._dispatch(self._handle_post)

    def _dispatch(self, handler: Callable[[str, Query], Response | None]) -> None:
        path, _, query = self.path.partition("?")
        token, _, route = path.removeprefix("/").partition("/")
        if not self._is_authorized(token):
            return self._send_error(HTTPStatus.FORBIDDEN, "Open the address that actrec printed.")
        try:
            response = handler(unquote(route), dict(parse_qsl(query)))
        except (InputError, OSError) as error:
            return self._send_error(HTTPStatus.CONFLICT, str(error))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            return self._send_error(HTTPStatus.BAD_REQUEST, f"Malformed request: {error!r}")
        if response is None:
            return self._send_error(HTTPStatus.NOT_FOUND, "There is no such page.")
        return self._send(HTTPStatus.OK, response)

    def _is_authorized(self, token: str) -> bool:
        """Check Host against DNS rebinding, Origin against other sites, and the token."""
        host = self.headers.get("Host", "")
        return (
            bool(_LOOPBACK_HOST.fullmatch(host))
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(token.encode(), self.server.token.encode())
        )

    def _handle_get(self, route: str, query: Query) -> Response | None:
        if path := self.server.assets.get(route):
            return Response(_CONTENT_TYPES[path.suffix], path.read_bytes())
        return self.server.page.handle_get(route, query)

    def _handle_post(self, route: str, query: Query) -> Response | None:
        length = int(self.headers["Content-Length"])
        if self.headers.get_content_type() != "application/json":
            raise ValueError("the body must be JSON")
        if not 0 <= length <= _MAX_BODY_BYTES:
            raise ValueError(f"the body may have at most {_MAX_BODY_BYTES} bytes")
        return self.server.page.handle_post(route, json.loads(self.rfile.read(length)))

    def _send_error(self, status: HTTPStatus, message: str) -> None:
        self.close_connection = True  # An unread body must not be parsed as the next request.
        self._send(status, Response("text/plain; charset=utf-8", message.encode(errors="replace")))

    def _send(self, status: HTTPStatus, response: Response) -> None:
        self.send_response(status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(response.body)))
        for name, value in _SECURITY_HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)
