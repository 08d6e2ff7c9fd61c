"""A job's input file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic_core import from_json

from foldwise.jobs.storage import FORMAT, check_format, uncache
from foldwise.spec.request import Request, parse_request


@dataclass(frozen=True)
class JobInput:
    x: NDArray[np.float64]
    y: NDArray[Any] | None
    request: Request
    reading: dict[str, Any] | None = None


def write_input(file: BinaryIO, job: JobInput) -> None:
    """One line of JSON, then the bytes of x and of y. For a small job, an npz would cost more than the arithmetic."""
    arrays = [np.ascontiguousarray(array) for array in (job.x, job.y) if array is not None]
    header = {
        "format": FORMAT,
        "arrays": [(array.shape, array.dtype.str) for array in arrays],
        "request": orjson.Fragment(job.request.to_json()),
        "reading": job.reading,
    }
    file.writelines([orjson.dumps(header), b"\n", *(array.data for array in arrays)])


def read_input(path: Path) -> JobInput:
    with path.open("rb") as file:
        header = from_json(file.readline())
        check_format(header["format"])
        x, *y = [np.fromfile(file, dtype, math.prod(shape)).reshape(shape) for shape, dtype in header["arrays"]]
        uncache(file)
    return JobInput(x, y[0] if y else None, parse_request(header["request"]), header["reading"])
