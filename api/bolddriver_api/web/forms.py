"""Reads a form's file from the network straight into a file of the store's scratch directory.

Starlette would collect it in a nameless temporary file, from which it would have to be copied. From the
scratch directory, the reader can open it by its name, and the store can move it to its final place.
"""

import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, aclosing, asynccontextmanager
from pathlib import Path

from anyio import CancelScope, to_thread
from fastapi import HTTPException, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from bolddriver_store.store import Store

MOST_FIELDS = 30
"""A form has one file, and a field for each option."""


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
        if upload := self._current_part.file:
            file = (self.folder / "upload").open("w+b")
            upload.file.close()
            upload.file = file
            self._files_to_close_on_error.append(file)  # type: ignore[arg-type]

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        super().on_part_data(data, start, end)
        # A slow upload may take hours, and the store deletes scratch folders that have long gone unchanged.
        os.utime(self.folder)
