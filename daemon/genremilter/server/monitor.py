"""Serves /healthz and /metrics from a process of its own, so that no scrape delays a verdict."""

import signal
import socket
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_LATEST

from genremilter.server.metrics import Metrics
from genremilter.store.presence import show_presence


def run_monitor(listener: socket.socket, metrics: Metrics) -> None:
    """Serve until TERM."""
    show_presence(metrics.settings.state_dir)
    registry = CollectorRegistry()
    registry.register(metrics)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(HTTPStatus.OK, generate_latest(registry), CONTENT_TYPE_LATEST)
            elif path != "/healthz":
                self._answer(HTTPStatus.NOT_FOUND, b"try /healthz or /metrics\n")
            elif metrics.workers_serving() or not metrics.settings.filters_mail:
                self._answer(HTTPStatus.OK, b"ok\n")
            else:
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"no worker is serving\n")

        do_HEAD = do_GET

        def _answer(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """A line for each scrape would drown those about mail."""

    server = ThreadingHTTPServer(("", 0), Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
    signal.sigwait({signal.SIGTERM})
