"""Blobs in an S3 bucket, at Amazon or at any server that speaks its protocol.

A large blob is sent as a *multipart upload*: the writer opens an upload, sends the parts, and completes it.
Until then the parts are in the bucket, though no listing of objects shows them, and they stay there until
someone aborts the upload. They hold people's data, so two things abort it:

1. The writer does so itself after any error.
2. If the writer was killed, or could not reach the bucket, `Bucket.remove` does so when the abandoned folder
   is swept (see `blobs.py`). A folder counts as abandoned after `orphan_seconds`. A writer gives up by then,
   so the sweep never takes an upload from one that is still at work.

Errors are raised as s3fs raises them: `OSError`s for the server's answers, and botocore's own otherwise.
"""

import logging
import math
import os
import time
from base64 import b64encode
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import md5
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .errors import SetupError, WriteTooSlow
from .settings import MiB

log = logging.getLogger(__name__)

# The longest silence in one try of a request. They are short, since an API request may be waiting.
CONNECT_SECONDS = 3
READ_SECONDS = 7
TRIES = 2
# No timeout of botocore's covers sending, so each upload gets a deadline that allows for this speed.
SLOWEST_BYTES_PER_SECOND = 100_000

# An upload holds this many parts in memory, however large the blob is. S3's smallest part is 5 MiB.
PART_BYTES = 8 * MiB
PARTS_AT_ONCE = 4
# S3's limit for one upload. A blob that would need more parts gets larger ones.
MAX_PARTS = 10_000

# S3 makes a bucket here if no region is named, and refuses a request that names this one.
DEFAULT_REGIONS = ("us-east-1", "aws-global")
# How a server says that these credentials may not make a request, or that it does not know the request.
FORBIDDEN_OR_UNSUPPORTED = (400, 401, 403, 404, 405, 501)


class Bucket:
    """The blobs under one prefix of a bucket. Nothing outside it is touched, as others may own that.

    `url` is `s3://BUCKET/PREFIX`, and `orphan_seconds` is the longest that writing one folder may take.
    """

    def __init__(self, url: str, orphan_seconds: float) -> None:
        self._root = url.removeprefix("s3://").rstrip("/")
        self._name = self._root.partition("/")[0]
        self._orphan_seconds = orphan_seconds
        self._s3 = _file_system()
        self._warned_of_uploads = False

    def prepare(self) -> None:
        """Creates the bucket if it is missing, and proves that it can be written to."""
        probe = self._object_key("writable")
        try:
            self._send("put_object", b"", math.inf, Key=probe)
        except FileNotFoundError:
            self._create()
            self._send("put_object", b"", math.inf, Key=probe)
        # A bucket that only refuses deletes loses nothing, and each sweep reports it.
        with suppress(PermissionError):
            self._call("delete_object", Key=probe)

    def read(self, key: str) -> bytes:
        """Returns a blob's bytes, which one request fetches."""
        return self._s3.cat_file(f"{self._root}/{key}", max_concurrency=1)

    def has(self, key: str) -> bool:
        return bool(self._objects(key))

    def download(self, key: str, file: Path) -> None:
        """Copies a blob into a file. With one request, s3fs streams it and holds none of it in memory."""
        self._s3.get_file(f"{self._root}/{key}", str(file), max_concurrency=1)

    def write(self, folder: str, files: Mapping[str, bytes | Path]) -> None:
        """Uploads the files into a folder. Raises `WriteTooSlow` once `orphan_seconds` have passed."""
        deadline = time.monotonic() + self._orphan_seconds
        for name, content in files.items():
            key = self._object_key(f"{folder}/{name}")
            size = content.stat().st_size if isinstance(content, Path) else len(content)
            # Sending has a long deadline. A short request first shows quickly whether the server hangs.
            if size > SLOWEST_BYTES_PER_SECOND:
                with suppress(PermissionError):
                    self._objects(folder)
            if size > PART_BYTES:
                self._upload_in_parts(key, content, size, deadline)
            else:
                self._send("put_object", _slice(content, 0, size), deadline, Key=key)

    def remove(self, key: str) -> None:
        """Deletes a blob, or a folder with its blobs, and the parts of any unfinished uploads to it."""
        # Uploads go first. One that is completed meanwhile is then among the objects.
        self._abort_uploads(key)
        # One request for each object: a bulk delete answers 200 to a refusal, and s3fs reads no further.
        for name in self._objects(key):
            self._call("delete_object", Key=name)

    def _create(self) -> None:
        region = self._s3.s3.meta.region_name
        place = (
            {} if region in DEFAULT_REGIONS else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        )
        # Another process that starts at the same time may have created it first.
        with suppress(FileExistsError):
            self._call("create_bucket", **place)

    def _upload_in_parts(self, key: str, content: bytes | Path, size: int, deadline: float) -> None:
        """Sends a multipart upload. The one that s3fs has would leave its parts behind after a timeout."""
        part_bytes = max(PART_BYTES, math.ceil(size / MAX_PARTS))
        upload = {"Key": key, "UploadId": self._call("create_multipart_upload", Key=key)["UploadId"]}

        def send_part(number: int) -> dict[str, Any]:
            body = _slice(content, (number - 1) * part_bytes, part_bytes)
            answer = self._send("upload_part", body, deadline, PartNumber=number, **upload)
            return {"PartNumber": number, "ETag": answer["ETag"]}

        try:
            # After an error the pool waits for the parts in flight, which could otherwise outlive the abort.
            with ThreadPoolExecutor(PARTS_AT_ONCE, thread_name_prefix="upload") as pool:
                parts = list(pool.map(send_part, range(1, math.ceil(size / part_bytes) + 1)))
            self._call("complete_multipart_upload", MultipartUpload={"Parts": parts}, **upload)
        except BaseException:
            # The first error is the one to report. If the abort fails too, `remove` tries again.
            with suppress(Exception):
                self._call("abort_multipart_upload", **upload)
            raise

    def _send(self, operation: str, body: bytes, deadline: float, **parameters: Any) -> Any:
        """Makes a request that carries data. It ends by `deadline`, which is a time of `time.monotonic`."""
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 0:
            raise WriteTooSlow
        # Parts that are sent at once share the line.
        bytes_in_flight = len(body) * (PARTS_AT_ONCE if operation == "upload_part" else 1)
        allowed = TRIES * (CONNECT_SECONDS + READ_SECONDS) + bytes_in_flight / SLOWEST_BYTES_PER_SECOND
        # With this oldest of S3's checksums, the server refuses data that was damaged on the way.
        checksum = b64encode(md5(body, usedforsecurity=False).digest()).decode()
        try:
            return self._call(
                operation, Body=body, ContentMD5=checksum, timeout=min(allowed, seconds_left), **parameters
            )
        except TimeoutError as error:
            if time.monotonic() >= deadline:
                raise WriteTooSlow from error
            raise

    def _abort_uploads(self, key: str) -> None:
        """Aborts the unfinished uploads to a folder or a blob, as far as the server allows it."""
        prefix = self._object_key(key)
        try:
            for upload in self._call("list_multipart_uploads", Prefix=prefix).get("Uploads", []):
                if _is_within(upload["Key"], prefix):
                    # Another process may be sweeping the same folder.
                    with suppress(FileNotFoundError):
                        self._call("abort_multipart_upload", Key=upload["Key"], UploadId=upload["UploadId"])
        except OSError as error:
            if http_status(error) not in FORBIDDEN_OR_UNSUPPORTED:
                raise
            if not self._warned_of_uploads:
                self._warned_of_uploads = True
                log.warning(
                    "The storage refuses to list or abort unfinished uploads (%s), so a killed process may "
                    "leave parts of a file there. Allow s3:ListBucketMultipartUploads and "
                    "s3:AbortMultipartUpload, or give the bucket a lifecycle rule that aborts them.",
                    error,
                )

    def _objects(self, key: str) -> list[str]:
        """Lists the object keys of a folder's blobs, or of one blob."""
        prefix = self._object_key(key)
        listing = self._call("list_objects_v2", Prefix=prefix)
        return [entry["Key"] for entry in listing.get("Contents", []) if _is_within(entry["Key"], prefix)]

    def _object_key(self, key: str) -> str:
        """Puts our prefix before a blob's key, which gives its name in the bucket."""
        return f"{self._root}/{key}".partition("/")[2]

    def _call(self, operation: str, **parameters: Any) -> Any:
        return self._s3.call_s3(operation, Bucket=self._name, **parameters)


def may_use_machine_role(environment: Mapping[str, str]) -> bool:
    """Tells whether botocore may ask the cloud's metadata address for this machine's credentials.

    Without keys it always would, and then show them to whatever server the endpoint names. So it may do so
    only for Amazon's own endpoints, or if the environment asks for it.
    """
    endpoint = environment.get("AWS_ENDPOINT_URL_S3") or environment.get("AWS_ENDPOINT_URL")
    if not endpoint or environment.get("AWS_EC2_METADATA_DISABLED", "").lower() == "false":
        return True
    return (urlsplit(endpoint).hostname or "").endswith((".amazonaws.com", ".amazonaws.com.cn", ".api.aws"))


def http_status(error: Exception) -> int | None:
    """Returns the status of the server's answer behind an error of s3fs, or `None` if there was no answer."""
    answer = getattr(error.__cause__, "response", None) or {}
    return answer.get("ResponseMetadata", {}).get("HTTPStatusCode")


def _file_system() -> Any:
    """Makes the s3fs file system, which the usual `AWS_*` variables and files configure."""
    try:
        from aiobotocore.session import AioSession
        from botocore.exceptions import BotoCoreError
        from s3fs import S3FileSystem
    except ImportError:
        raise SetupError("S3 needs bolddriver's `s3` extra. Install it.") from None
    # By default botocore adds newer checksums to every request, which several other servers refuse.
    # Each entry is a name in AWS's configuration file, a variable, the default, and a conversion.
    checksums = {
        name: (name, f"AWS_{name.upper()}", "when_required", None)
        for name in ("request_checksum_calculation", "response_checksum_validation")
    }
    session = AioSession(checksums)
    # AWS's other tools read this variable first. botocore reads only AWS_DEFAULT_REGION.
    if region := os.environ.get("AWS_REGION"):
        session.set_config_variable("region", region)
    try:
        credential_sources = session.get_component("credential_provider")
    except BotoCoreError as error:
        raise SetupError(f"The AWS settings cannot be used: {error}.") from None
    if not may_use_machine_role(os.environ):
        credential_sources.remove("iam-role")
    file_system = S3FileSystem(
        session=session,
        use_listings_cache=False,
        skip_instance_cache=True,
        config_kwargs={
            "connect_timeout": CONNECT_SECONDS,
            "read_timeout": READ_SECONDS,
            "retries": {"total_max_attempts": TRIES},
        },
    )
    # s3fs has two loops of retries around botocore's, and they multiply.
    file_system.retries = 1
    return file_system


def _slice(content: bytes | Path, start: int, size: int) -> bytes:
    """Returns up to `size` bytes from `start` on, without reading the rest of a file."""
    if isinstance(content, bytes):
        return content[start : start + size]
    with content.open("rb") as file:
        file.seek(start)
        return file.read(size)


def _is_within(name: str, prefix: str) -> bool:
    """Tells whether an object is the blob `prefix`, or in that folder. `table-2` is not within `table`."""
    return f"{name}/".startswith(f"{prefix}/")
