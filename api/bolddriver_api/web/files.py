"""Sends a stored file that may be deleted while it is being sent."""

from collections.abc import Mapping
from typing import BinaryIO

from starlette.responses import FileResponse
from starlette.types import Receive, Scope, Send


class OpenFileResponse(FileResponse):
    """Answers with a file that is open already, and closes it afterwards.

    Starlette's `FileResponse` handles `Range` requests, but opens its path only as the answer begins. Another
    request may have deleted the file by then. The path `/dev/fd/N` leads to an open file even after that.
    """

    def __init__(self, file: BinaryIO, *, headers: Mapping[str, str], media_type: str, filename: str) -> None:
        super().__init__(
            f"/dev/fd/{file.fileno()}", headers=headers, media_type=media_type, filename=filename
        )
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file:
            await super().__call__(scope, receive, send)
