"""A receiver of webhooks on loopback."""

import os
import ssl
import subprocess
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic

from tests.harness import until
from tests.service.servers import program

Call = namedtuple("Call", "path headers body at")


class Receiver(ThreadingHTTPServer):
    """Answers 204, after first giving the statuses in `scripts[path]`.

    `None` there means no answer, and a pair is a status with its `Retry-After`.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.calls = []
        self.scripts = {}
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def url(self, path, *script):
        self.scripts[path] = list(script)
        return f"http://{self.host}{path}"

    def calls_to(self, path):
        return [call for call in self.calls if call.path == path]

    def wait(self, path, count=1):
        until(lambda: len(self.calls_to(path)) >= count)
        return self.calls_to(path)


class GarblingReceiver(Receiver):
    """Completes a TLS handshake and reads the call, and then answers with bytes that are not TLS."""

    def __init__(self, folder):
        super().__init__()
        self.RequestHandlerClass = GarblingHandler
        self.certificate, key = folder / "receiver.crt", folder / "receiver.key"
        create = [
            *(program("openssl"), "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=test"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate),
        ]
        subprocess.run(create, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        script = self.server.scripts.get(self.path)
        status = script.pop(0) if script else 204
        self.server.calls.append(Call(self.path, dict(self.headers), body, monotonic()))
        if status is None:
            self.server.closing.wait()
            return
        status, retry_after = status if isinstance(status, tuple) else (status, None)
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class GarblingHandler(Handler):
    def send_response(self, *_):
        os.write(self.connection.fileno(), b"This is no TLS record.")

    def end_headers(self):
        pass
