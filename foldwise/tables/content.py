"""A file's bytes, without a copy of them where the file is large."""

import io
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

MAPPED_FROM_BYTES = 2**22


@dataclass(frozen=True)
class Content:
    data: bytes | mmap.mmap
    path: Path | None = None  # of a file that holds just these bytes, and can be opened again

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.path else io.BytesIO(self.data)

    def starts_with(self, *prefixes: bytes) -> bool:
        return any(self.data[: len(prefix)] == prefix for prefix in prefixes)

    def holds(self, byte: bytes, start: int = 0) -> bool:
        return self.data.find(byte, start) >= 0


@contextmanager
def content_of(source: bytes | Path) -> Iterator[Content]:
    if isinstance(source, bytes):
        yield Content(source)
    # A pipe has no size. On macOS, all who open /dev/stdin share one position in it.
    elif source.stat().st_size < MAPPED_FROM_BYTES or source.is_relative_to("/dev"):
        yield Content(source.read_bytes())
    else:
        with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield Content(data, source.absolute())
