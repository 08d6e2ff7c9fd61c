"""The two places where state lives, and the one rule that ties them together.

A record is the Redis hash `foldwise:KIND:ID`. It owns the file `files/KIND/ID.NAME` while it has a field `file:NAME`.
A file is written and synced before its record names it, and never changes afterwards, so a crash can leave a stray
file but never a record without its files.
"""

import errno
import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from foldwise.spec.errors import FormatError
from foldwise.spec.settings import Settings

FORMAT = 1
FILE_FIELD = "file:"
_FIRST_USE = "foldwise:first-use"


class NotFoundError(LookupError):
    """No such thing, or it is another key's: the two look the same."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"There is no {kind} with this id.")


def check_format(version: object) -> None:
    if str(version) != str(FORMAT):
        raise FormatError(version, FORMAT)


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def uncache(file: BinaryIO) -> None:
    """For a file that is seldom read twice. Its pages serve the next job sooner than fresh ones, above all in a VM."""
    if sys.platform == "linux":
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def new_id() -> str:
    return uuid.uuid4().hex


def record_key(kind: str, record_id: str) -> str:
    return f"foldwise:{kind}:{record_id}"


def file_names(fields: Iterable[str]) -> list[str]:
    return [field.removeprefix(FILE_FIELD) for field in fields if field.startswith(FILE_FIELD)]


def redis_url(settings: Settings) -> str:
    if settings.redis_url is None:
        raise ValueError("FOLDWISE_REDIS_URL is not set.")
    return settings.redis_url.get_secret_value()


class Storage:
    """One process's handle on Redis and the data directory."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # One retry replaces a connection that a restart of Redis left stale. Every write is safe to repeat.
        # redis-py types each reply as "a value or an awaitable", hence Any.
        self.redis: Any = Redis.from_url(
            redis_url(settings), decode_responses=True, socket_connect_timeout=2, retry=Retry(NoBackoff(), 1)
        )
        self.root = settings.data_dir / "files"
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def channel(self, name: str) -> str:
        """Channels, unlike keys, are shared by all of a server's databases."""
        return f"foldwise:{self.redis.get_connection_kwargs().get('db', 0)}:{name}"

    def record(self, kind: str, record_id: str, owner: str) -> Mapping[str, str]:
        fields: dict[str, str] = self.redis.hgetall(record_key(kind, record_id))
        if fields.get("owner") != owner:
            raise NotFoundError(kind)
        check_format(fields["format"])
        return fields

    def page(self, kind: str, index: str, limit: int, cursor: str | None) -> tuple[list[dict[str, str]], str | None]:
        """Records from a sorted set of ids, newest first, and the cursor of the next page."""
        below = f"({cursor}" if cursor else "+inf"
        scored = self.redis.zrevrangebyscore(index, below, "-inf", start=0, num=limit + 1, withscores=True)
        with self.redis.pipeline(transaction=False) as batch:
            for record_id, _ in scored[:limit]:
                batch.hgetall(record_key(kind, record_id))
            records = [fields for fields in batch.execute() if fields]
        for fields in records:
            check_format(fields["format"])
        return records, str(int(scored[limit - 1][1])) if len(scored) > limit else None

    def path(self, kind: str, record_id: str, name: str) -> Path:
        return self.root / kind / f"{record_id}.{name}"

    def require_room(self, size: int = 0) -> None:
        """Keep a reserve, so that a filling disk still lets Redis write and accepted jobs finish."""
        if shutil.disk_usage(self.root).free - size < self.settings.min_free_bytes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    @contextmanager
    def writing(self, kind: str, record_id: str, name: str) -> Iterator[BinaryIO]:
        """A new file that is safely on disk when the block ends, and gone if the block fails."""
        path = self.path(kind, record_id, name)
        if not path.parent.is_dir():
            path.parent.mkdir(exist_ok=True)
            _sync_folder(self.root)
        try:
            with path.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _sync_folder(path.parent)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def remove(self, kind: str, record_id: str, names: Iterable[str]) -> None:
        for name in names:
            self.path(kind, record_id, name).unlink(missing_ok=True)

    def collect_strays(self) -> int:
        """Remove the files that no record owns, once nobody can still be about to commit them."""
        # Files older than this Redis are not its strays: an empty Redis must not wipe a restored directory.
        self.redis.set(_FIRST_USE, time.time(), nx=True)
        earliest, latest = float(self.redis.get(_FIRST_USE)), time.time() - self.settings.stray_seconds
        removed = 0
        for path in self.root.glob("*/*.*"):
            record_id, name = path.name.split(".", 1)
            fields = [FILE_FIELD + name, "status", "token"]
            owned, status, token = self.redis.hmget(record_key(path.parent.name, record_id), fields)
            # A running attempt's result may have waited out an outage of Redis, however long, to be committed.
            if owned or (status == "running" and name.startswith(token)):
                continue
            with suppress(FileNotFoundError):
                if earliest < path.stat().st_mtime < latest:
                    path.unlink()
                    removed += 1
        return removed


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
