"""The binary body: an uncompressed .npz of `x`, an optional `y`, and `request`, the other fields as UTF-8 JSON."""

import math
import struct
import sys
import tokenize
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from foldwise.spec.errors import InputError, quote
from foldwise.spec.settings import Settings
from foldwise_service.decoding.fields import check_cells, check_request_size, check_values, parse_fields

# The kinds of NumPy type that each member may have. Objects, which need pickle, are never among them.
_KINDS = {"x.npy": "biuf", "y.npy": "biufU", "request.npy": "u"}
_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_DAMAGE = (
    *(zipfile.BadZipFile, struct.error, tokenize.TokenError),
    *(ValueError, LookupError, TypeError, SyntaxError, EOFError, OSError, RuntimeError, OverflowError),
)


def decode_npz(file: IO[bytes], size: int, settings: Settings) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len({member.filename for member in members}) < len(members):
                raise _refusal("it has two members of one name")
            arrays = {
                member.filename.removesuffix(".npy"): _load(archive, member, size, settings) for member in members
            }
    except InputError:
        raise
    except _DAMAGE:
        raise _refusal("it is damaged, or is not an npz file") from None
    fields = parse_fields(arrays.pop("request").tobytes(), settings) if "request" in arrays else {}
    if twice := sorted(fields.keys() & arrays.keys()):
        raise _refusal(f"{twice[0]} is both an array and a field of request")
    if (y := arrays.get("y")) is not None and y.dtype.kind == "U":
        if np.frombuffer(y.tobytes(), f"{y.dtype.byteorder}u4").max(initial=0) > sys.maxunicode:
            raise _refusal("y holds text that is not Unicode")
        check_values(y.tolist(), ("y",), settings)
    return fields | arrays


def _load(archive: zipfile.ZipFile, member: zipfile.ZipInfo, size: int, settings: Settings) -> NDArray[Any]:
    """Check all that the header claims before allocating anything."""
    name = member.filename.removesuffix(".npy")
    if member.filename not in _KINDS:
        raise _refusal(f"it holds {quote(name)}, and may hold only x, y and request")
    if member.compress_type != zipfile.ZIP_STORED:
        raise _refusal("it is compressed; write it with numpy.savez")
    with archive.open(member) as file:
        shape, _, dtype = _HEADER_READERS[npy.read_magic(file)](file)
        if dtype.kind not in _KINDS[member.filename] or not dtype.itemsize:
            raise _refusal(f"{name} has the type {quote(dtype.name)}")
        if name == "request" or dtype.kind == "U":
            check_request_size(name, member.file_size, settings)
        if name != "request":
            check_cells(name, math.prod(max(length, 1) for length in shape), settings)
        if member.file_size > size or math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise _refusal(f"the shape of {name} does not match its size")
        file.seek(0)
        return np.asarray(npy.read_array(file, allow_pickle=False))


def _refusal(reason: str) -> InputError:
    return InputError("invalid_npz", f"The body cannot be read: {reason}.")
