"""Things that a key keeps until it deletes them, such as datasets and models: a small document, and files."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, BinaryIO

import orjson

from foldwise.jobs.storage import FILE_FIELD, FORMAT, NotFoundError, Storage, file_names, new_id, record_key

Writer = Callable[[BinaryIO], object]


@dataclass(frozen=True)
class Item:
    id: str
    created_at: datetime
    document: dict[str, Any]


@dataclass(frozen=True)
class Items:
    """One owner's things of one kind. Methods block, and raise `NotFoundError` for an id that is not the owner's."""

    storage: Storage
    kind: str
    owner: str

    def create(self, document: Mapping[str, Any], files: Mapping[str, Writer]) -> Item:
        """`document` lives in Redis, so anything large belongs in a file. Each writer fills the file of its name."""
        item_id = new_id()
        self.storage.require_room()
        # Asking Redis first also means that no file is written while it is down.
        sequence = self.storage.redis.incr("foldwise:sequence")
        try:
            for name, write in files.items():
                with self.storage.writing(self.kind, item_id, name) as file:
                    write(file)
        except BaseException:
            self.storage.remove(self.kind, item_id, files)
            raise
        fields = {"format": str(FORMAT), "id": item_id, "owner": self.owner, "created_at": str(time.time())}
        fields |= {"document": orjson.dumps(document).decode()} | {FILE_FIELD + name: "1" for name in files}
        with self.storage.redis.pipeline() as transaction:
            transaction.hset(record_key(self.kind, item_id), mapping=fields).zadd(self._index, {item_id: sequence})
            transaction.execute()
        return _item(fields)

    def get(self, item_id: str) -> Item:
        return _item(self.storage.record(self.kind, item_id, self.owner))

    def open(self, item_id: str, name: str) -> BinaryIO:
        """Once open, the file stays readable even if the item is deleted."""
        self.storage.record(self.kind, item_id, self.owner)
        try:
            return self.storage.path(self.kind, item_id, name).open("rb")
        except FileNotFoundError:
            raise NotFoundError(self.kind) from None

    def page(self, limit: int, cursor: str | None) -> tuple[list[Item], str | None]:
        """Up to `limit` items, newest first, and the cursor of the next page."""
        records, next_cursor = self.storage.page(self.kind, self._index, limit, cursor)
        return [_item(fields) for fields in records], next_cursor

    def delete(self, item_id: str) -> None:
        fields = self.storage.record(self.kind, item_id, self.owner)
        with self.storage.redis.pipeline() as transaction:
            transaction.delete(record_key(self.kind, item_id)).zrem(self._index, item_id).execute()
        self.storage.remove(self.kind, item_id, file_names(fields))

    @property
    def _index(self) -> str:
        return f"foldwise:{self.kind}s:{self.owner}"


def _item(fields: Mapping[str, str]) -> Item:
    return Item(
        fields["id"], datetime.fromtimestamp(float(fields["created_at"]), UTC), orjson.loads(fields["document"])
    )
