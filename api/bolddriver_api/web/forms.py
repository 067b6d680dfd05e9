"""Reads a form's file from the network straight into a file of the store's scratch directory.

Starlette would collect it in a nameless temporary file, from which it would have to be copied. From the
scratch directory, the reader can open it by its name, and the store can move it to its final place.
"""

import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, aclosing, asynccontextmanager
from pathlib import Path
from typing import BinaryIO

from anyio import CancelScope, to_thread
from fastapi import HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from bolddriver_store.store import Store

MOST_FIELDS = 30
"""A form has one file, and a field for each option."""
WRITE_BYTES = 2**20
MOST_PIECES = 64
"""A file is written whenever so many bytes have arrived, or so many pieces of it."""


@asynccontextmanager
async def scratch_folder(store: Store) -> AsyncIterator[Path]:
    """Gives the block a temporary folder. A thread deletes it, since a large file takes a while."""
    stack = ExitStack()
    try:
        yield stack.enter_context(store.blobs.scratch())
    finally:
        with CancelScope(shield=True):
            await to_thread.run_sync(stack.close)


async def read_form(request: Request, folder: Path) -> FormData:
    """Parses a multipart body, and writes its file into `folder`."""
    try:
        async with aclosing(request.stream()) as stream:
            parser = _Parser(request.headers, stream, max_files=1, max_fields=MOST_FIELDS)
            parser.folder = folder
            return await parser.parse()
    except MultiPartException as error:
        raise HTTPException(400, error.message) from None


class _Parser(MultiPartParser):
    """Starlette's parser, with a file in `folder` in place of its temporary one."""

    folder: Path

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if temporary := self._current_part.file:
            temporary.file.close()
            file = (self.folder / "upload").open("w+b")
            self._files_to_close_on_error.append(file)  # type: ignore[arg-type]
            self._current_part.file = _ScratchFile(file, temporary)


class _ScratchFile(UploadFile):
    """An upload that gathers its pieces, since handing one to a thread takes as long as writing it."""

    def __init__(self, file: BinaryIO, like: UploadFile) -> None:
        super().__init__(file, filename=like.filename, headers=like.headers)
        self._pieces: list[bytes] = []
        self._gathered = 0

    async def write(self, data: bytes) -> None:
        self._pieces.append(data)
        self._gathered += len(data)
        if self._gathered >= WRITE_BYTES or len(self._pieces) >= MOST_PIECES:
            await to_thread.run_sync(self._write_gathered)

    async def seek(self, offset: int) -> None:
        """Writes the rest of the file first. The parser calls this when the file has ended."""
        await to_thread.run_sync(self._write_gathered)
        self.file.seek(offset)

    def _write_gathered(self) -> None:
        self.file.writelines(self._pieces)
        self.file.flush()
        self._pieces.clear()
        self._gathered = 0
        # A slow upload may take hours, and the store deletes scratch folders that have long gone unchanged.
        os.utime(Path(self.file.name).parent)
