"""Servers in a thread of the test, for what no real one can be told to do."""

import secrets
import threading
from base64 import b64encode
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        self.server.imitation.serve(self)

    do_DELETE = do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = serve

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status, content=b"", headers=()):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class Imitation:
    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.imitation = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.closed = threading.Event()
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class MoodyS3(Imitation):
    """One bucket, for credentials that are limited to a prefix. It can refuse requests, fail them, or hang.

    `refuses` holds HTTP methods. `fails` maps the name of a step of multipart uploads to the status that it
    gets, or to "hang". `uploads` maps the id of each unfinished upload to its key and its parts.
    """

    storage_url = "s3://shared/team/ours"

    def __init__(self):
        self.exists = True
        self.objects = {}
        self.uploads = {}
        self.refuses = set()
        self.fails = {}
        self.hangs = False
        self.hung = 0
        self.headers_seen = []
        self.created_with = None

    @property
    def env(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def serve(self, request):
        if self.hangs:
            self._hang(request)
            return
        content, address = request.body(), urlsplit(request.path)
        self.headers_seen.append({name.lower(): value for name, value in request.headers.items()})
        key = unquote(address.path).removeprefix("/shared").lstrip("/")
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        prefix = query.get("prefix", "")
        checksum = b64encode(md5(content).digest()).decode()
        if request.headers.get("Content-MD5", checksum) != checksum:
            request.answer(400, b"<Error><Code>BadDigest</Code></Error>")
        elif not self.exists and (key or request.command != "PUT"):
            request.answer(404, b"<Error><Code>NoSuchBucket</Code></Error>")
        elif not self.exists:
            self.exists, self.created_with = True, content.decode()
            request.answer(200)
        elif address.query == "delete":
            # As Amazon does, it refuses a bulk delete with a 200.
            request.answer(200, b"<DeleteResult><Error><Code>AccessDenied</Code></Error></DeleteResult>")
        elif request.command in self.refuses or not (key or prefix).startswith("team/ours/"):
            request.answer(403, b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")
        elif "uploads" in query or "uploadId" in query:
            self._serve_multipart(request, key, query, content)
        elif not key:
            found = [name for name in list(self.objects) if name.startswith(prefix)]
            entries = "".join(f"<Contents><Key>{name}</Key><Size>1</Size></Contents>" for name in found)
            request.answer(200, f"<ListBucketResult>{entries}</ListBucketResult>".encode())
        elif request.command == "PUT":
            self.objects[key] = content
            request.answer(200)
        elif request.command == "DELETE":
            self.objects.pop(key, None)
            request.answer(204)
        elif key in self.objects:
            request.answer(200, self.objects[key])
        else:
            request.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")

    def _serve_multipart(self, request, key, query, content):
        upload = query.get("uploadId")
        steps = {"GET": "list", "PUT": "part", "DELETE": "abort", "POST": "complete" if upload else "start"}
        step = steps[request.command]
        if self.fails.get(step) == "hang":
            self._hang(request)
        elif step in self.fails:
            request.answer(self.fails[step])
        elif step == "list":
            entries = "".join(
                f"<Upload><Key>{name}</Key><UploadId>{upload}</UploadId></Upload>"
                for upload, (name, _) in list(self.uploads.items())
                if name.startswith(query["prefix"])
            )
            request.answer(200, f"<Result>{entries}</Result>".encode())
        elif step == "start":
            upload = secrets.token_hex(4)
            self.uploads[upload] = (key, {})
            request.answer(200, f"<Result><UploadId>{upload}</UploadId></Result>".encode())
        elif upload not in self.uploads:
            request.answer(404, b"<Error><Code>NoSuchUpload</Code></Error>")
        elif step == "part":
            self.uploads[upload][1][int(query["partNumber"])] = content
            request.answer(200, headers=[("ETag", query["partNumber"])])
        elif step == "abort":
            del self.uploads[upload]
            request.answer(204)
        else:
            _, parts = self.uploads.pop(upload)
            self.objects[key] = b"".join(parts[number] for number in sorted(parts))
            request.answer(200, b"<CompleteMultipartUploadResult/>")

    def _hang(self, request):
        self.hung += 1
        self.closed.wait()
        request.close_connection = True


class PrefixProxy(Imitation):
    """Serves a service under a path, as the manual's nginx does."""

    prefix = "/tools/ml"

    def __init__(self, upstream):
        self._upstream = upstream

    def serve(self, request):
        content = request.body()
        if not request.path.startswith(f"{self.prefix}/"):
            request.answer(404)
            return
        answer = httpx.request(
            request.command,
            self._upstream + request.path.removeprefix(self.prefix),
            headers=[*request.headers.items(), ("X-Forwarded-Prefix", self.prefix)],
            content=content,
            timeout=180,
            verify=False,
            trust_env=False,
        )
        own = ("content-length", "transfer-encoding", "date")
        request.answer(
            answer.status_code,
            answer.content,
            [each for each in answer.headers.items() if each[0] not in own],
        )
