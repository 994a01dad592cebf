"""Serves a repository's dashboard, and puts a proxy that can stall in front of it."""

import http.client
import re
import socket
import socketserver
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

MARKUP = "<img src=x onerror=alert(1)>"


class Server:
    def __init__(self, process):
        self.process = process
        self.address = re.search(r"http://\S+", process.stdout.readline())[0]
        self.parts = urlsplit(self.address)

    def ask(self, target, method="GET", **headers):
        with closing(http.client.HTTPConnection(self.parts.netloc, timeout=180)) as connection:
            connection.request(method, target, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def get(self, path, **options):
        return self.ask(f"{path}{'&' if '?' in path else '?'}{self.parts.query}", **options)


@contextmanager
def serving(clone, program="gitaudit"):
    command = [program, "serve"]
    with subprocess.Popen(command, cwd=clone.path, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as upstream:
            threading.Thread(target=self.copy, args=(self.request, upstream), daemon=True).start()
            self.copy(upstream, self.request)

    def copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                self.server.flowing.wait()
                if self.server.cacheable:
                    data = data.replace(b"cache-control: no-store", b"cache-control: no-cache")
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def proxy_to(server, cacheable=False):
    """Has `.address`. While `.flowing` is clear, connections stay open and nothing passes.

    Chromium keeps no `no-store` page that has polled in its back/forward cache, as other browsers
    may. `cacheable` rewrites that header.
    """
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as proxy:
        proxy.daemon_threads = True
        proxy.target = ("127.0.0.1", server.parts.port)
        proxy.cacheable = cacheable
        proxy.flowing = threading.Event()
        proxy.flowing.set()
        proxy.address = f"http://127.0.0.1:{proxy.server_address[1]}/?{server.parts.query}"
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.flowing.set()
            proxy.shutdown()
