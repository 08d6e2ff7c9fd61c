"""Receive a request's body within the size limit, without holding a large one in memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers

from foldwise.jobs.storage import Storage
from foldwise_service.errors import ApiError

IN_MEMORY_BYTES = 2**23
# Large bodies wait their turn on disk, so that many at once take neither all the memory nor all the threads.
_LARGE_BODIES = asyncio.Semaphore(2)


@dataclass(frozen=True)
class Body:
    file: IO[bytes]
    size: int
    media_type: str

    def source(self) -> bytes | Path:
        """The bytes or, on Linux, a path to a large body's nameless file."""
        if self.size > IN_MEMORY_BYTES and (path := Path(f"/proc/self/fd/{self.file.fileno()}")).is_file():
            return path
        return self.file.read()


def media_type(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


@asynccontextmanager
async def receive_body(request: Request, storage: Storage) -> AsyncIterator[Body]:
    """The body, in a file that has no name and so can never be left behind."""
    limit = storage.settings.max_body_bytes
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise ApiError(415, "unsupported_media_type", "Send the body as it is, without a Content-Encoding.")
    declared = int(request.headers.get("content-length", 0))
    _check_size(declared, limit)
    if declared > IN_MEMORY_BYTES:
        storage.require_room(declared)
    with SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(storage.root)) as file:
        held: list[bytes] = []
        size = 0

        def spill() -> None:
            storage.require_room()
            file.writelines(held)

        async for chunk in request.stream():
            size += len(chunk)
            _check_size(size, limit)
            held.append(chunk)
            if size - file.tell() > IN_MEMORY_BYTES:
                await run_in_threadpool(spill)
                held.clear()
        file.writelines(held)
        held.clear()
        file.seek(0)
        async with _LARGE_BODIES if size > IN_MEMORY_BYTES else nullcontext():
            yield Body(file, size, media_type(request.headers))


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        message = f"The body is larger than the limit of {limit:,} bytes (FOLDWISE_MAX_BODY_BYTES). Send less data."
        raise ApiError(413, "body_too_large", message, limit=limit)
