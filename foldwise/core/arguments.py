"""A Python call as x, y and a request."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from foldwise.core.arrays import AnyArray, Floats
from foldwise.core.matrices import as_x, as_y
from foldwise.spec.errors import InputError
from foldwise.spec.request import Request, parse_request, plain, request_from_arguments


def from_arguments(
    x: Any, y: Any, method: Any, cvi: Any, ncomp: Any, keywords: Mapping[str, Any]
) -> tuple[Floats, AnyArray | None, Request]:
    """A DataFrame or Series lends its labels to `samples`, `variables` and `responses`, unless those are given."""
    samples, y_samples = axis_labels(x, 0), axis_labels(y, 0)
    if samples and y_samples and samples != y_samples and len(samples) == len(y_samples):
        row = next(row for row, (ours, theirs) in enumerate(zip(samples, y_samples, strict=True)) if ours != theirs)
        message = (
            f"Row {row} is {samples[row]!r} in the index of x but {y_samples[row]!r} in that of y; "
            "put them in the same order, or pass y.to_numpy() to pair them by position."
        )
        raise InputError("sample_mismatch", message, field="y", row=row)
    name = getattr(y, "name", None)
    responses = axis_labels(y, 1) or ([name] if isinstance(name, str) else None)
    labels = {"samples": samples, "variables": axis_labels(x, 1), "responses": responses}
    given = {**{field: names for field, names in labels.items() if names}, **keywords}
    return as_x(x), as_y(y), request_from_arguments(method, cvi, ncomp, given)


def new_rows(x: Any, samples: Any = None, variables: Any = None) -> tuple[Floats, Request]:
    """x as a matrix, with its names in a request. A DataFrame or Series lends its labels."""
    if getattr(x, "ndim", None) == 1:
        x, variables = np.asanyarray(x)[None], plain(variables) or axis_labels(x, 0)
    elif isinstance(x, list | tuple) and x and isinstance(x[0], Real):
        x = [x]
    names = {"samples": plain(samples) or axis_labels(x, 0), "variables": plain(variables) or axis_labels(x, 1)}
    return as_x(x), parse_request(names)


def axis_labels(table: Any, axis: int) -> list[str | int | float] | None:
    """The labels along an axis of a pandas object, unless they are just 0, 1, 2..."""
    axes = getattr(table, "axes", ())
    labels = axes[axis].tolist() if axis < len(axes) else []
    if labels == list(range(len(labels))):
        return None
    return [label if type(label) in (str, int, float) else str(label) for label in labels]
