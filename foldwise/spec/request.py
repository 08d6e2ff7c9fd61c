"""A job's description: all of a submission but its two matrices."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import JsonValue

from foldwise.spec.base import Count, Label, Schema
from foldwise.spec.errors import parse
from foldwise.spec.model import ModelDocument
from foldwise.spec.options import Method, Options
from foldwise.spec.splits import Cvi


class Request(Schema):
    """What to do with x and y."""

    method: Method | None = None
    """The method, in any letter case. The default, `pls`, is `sim`."""
    model: ModelDocument | None = None
    """In place of `method`: the `model` of an earlier result, which supplies method, preprocessing and size."""
    cvi: Cvi | None = None
    """A scheme, or a code for each row: k > 0 is a subset, -1 always calibrates, -2 is always tested, 0 is unused."""
    ncomp: Count | None = None
    """The largest model size. The default is 20, or the most that the data allow."""
    groups: list[Label] | None = None
    """A label for each row. Rows with the same label, such as replicate scans, stay in one subset."""
    samples: list[Label] | None = None
    """A name for each row."""
    variables: list[Label] | None = None
    """A name, or a position on the axis, for each column of x."""
    responses: list[Label] | None = None
    """A name for each column of y."""
    metadata: dict[str, JsonValue] | None = None
    """The caller's own fields, returned with the job."""
    options: Options = Options()
    """Preprocessing, outputs and the settings of particular methods."""

    def to_json(self) -> str:
        """Only what the caller gave, so that parsing it again gives an equal request."""
        return self.model_dump_json(exclude_unset=True)


def parse_request(fields: Mapping[str, Any]) -> Request:
    """Validate decoded JSON, or raise `InputError`."""
    return parse(Request, fields)


def request_from_arguments(method: Any, cvi: Any, ncomp: Any, keywords: Mapping[str, Any]) -> Request:
    """The request that a Python call describes. A model may stand in the method's place, as in PLS_Toolbox."""
    given = plain({"model" if isinstance(method, Mapping | ModelDocument) else "method": method, **keywords})
    fields = {name: given.pop(name) for name in list(given) if name in Request.model_fields}
    if given:
        fields["options"] = {**dict(fields.get("options") or {}), **given}
    return parse_request({**fields, "cvi": plain(cvi), "ncomp": plain(ncomp)})


def plain(value: Any) -> Any:
    """Arrays, Series, ranges and NumPy scalars as the lists and numbers of JSON."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value
