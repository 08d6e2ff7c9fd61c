"""A body, JSON or npz, as its fields. Decoding blocks, so routes run it in a thread."""

import mmap
from typing import Any

from foldwise.spec.settings import Settings
from foldwise_service.body import IN_MEMORY_BYTES, Body
from foldwise_service.decoding.matrix import decode_json
from foldwise_service.decoding.npz import decode_npz
from foldwise_service.errors import ApiError

JSON, NPZ = "application/json", "application/x-npz"


def decode_fields(body: Body, settings: Settings) -> dict[str, Any]:
    """The body's fields, unvalidated. A matrix in `x` comes as an array, which `as_x` takes without copying."""
    body.file.seek(0)
    if body.media_type == NPZ:
        return decode_npz(body.file, body.size, settings)
    if body.media_type != JSON:
        raise ApiError(415, "unsupported_media_type", f"Send the header `Content-Type: {JSON}`, or {NPZ} with an npz.")
    if body.size <= IN_MEMORY_BYTES:
        return decode_json(body.file.read(), settings)
    with mmap.mmap(body.file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return decode_json(text, settings)
