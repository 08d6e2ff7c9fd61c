"""The body of `POST /v1/jobs`, for the OpenAPI document. The service decodes x and y itself, for speed."""

from typing import Annotated

from pydantic import Field

from foldwise.spec.base import Label
from foldwise.spec.datasets import DatasetReference
from foldwise.spec.request import Request

Rows = Annotated[list[Annotated[list[float | None], Field(min_length=1)]], Field(min_length=1)]


class Submission(Request):
    """The data, and what to do with them."""

    x: Rows | DatasetReference
    """M rows of N numbers. Only a row that `cvi` codes 0 may hold null."""
    y: list[float | bool | None] | list[list[float | bool | None]] | list[str] | DatasetReference | None = None
    """M numbers, booleans or class names, or M rows of numbers or booleans. Absent for `pca`."""
    groups: list[Label] | DatasetReference | str | None = None  # type: ignore[assignment]
    """A label for each row, or a column of x's dataset. Rows with the same label, such as replicates, stay together."""
    samples: list[Label] | DatasetReference | str | None = None  # type: ignore[assignment]
    """A name for each row, or a column of x's dataset."""
    webhook: str | None = None
    """A URL that is sent a signed POST when the job ends. The operator must have listed its host."""


_X = [
    [2.61, 2.74, 3.12, 2.98],
    [2.83, 3.01, 3.62, 3.35],
    [2.58, 2.69, 2.96, 2.87],
    [2.82, 2.93, 3.21, 3.14],
    [2.79, 2.98, 3.55, 3.26],
    [3.01, 3.22, 3.87, 3.58],
    [2.99, 3.11, 3.43, 3.33],
    [2.53, 2.62, 2.84, 2.80],
]
_Y = [22.5, 40.1, 8.4, 5.9, 35.5, 42.7, 12.7, 6.6]

EXAMPLES = {
    "PLS, leave-one-out": {"x": _X, "y": _Y, "method": "pls", "cvi": ["loo"], "ncomp": 2},
    "PLS with SNV, replicates and jackknife": {
        "x": _X,
        "y": _Y,
        "cvi": ["vet", 4],
        "ncomp": 2,
        "groups": ["a", "a", "b", "b", "c", "c", "d", "d"],
        "metadata": {"lims_batch": "B-0017"},
        "options": {"preprocessing": {"x": ["snv"]}, "jackknife": True},
    },
    "Classes": {"x": _X, "y": ["fat" if value > 20 else "lean" for value in _Y], "cvi": ["loo"], "ncomp": 2},
    "PCA": {"x": _X, "method": "pca", "cvi": ["con", 4], "ncomp": 2},
}
