"""The result of a job, the same whether it ran in this process or on a server."""

from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np
from pydantic import BaseModel

from foldwise.spec.model import ModelDocument
from foldwise.spec.request import plain
from foldwise.spec.result import LIST_OUTPUT, ResultDocument

_NESTED = (dict, list, np.ndarray)


class Fields(dict[str, Any]):
    """A dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Result:
    """Every field of `ResultDocument` as an attribute. Numbers come as arrays, with NaN for null; `model` as JSON."""

    def __init__(self, read: Callable[[str], Any]) -> None:
        self._read = read

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> "Result":
        return cls(document.get)

    def document(self) -> dict[str, Any]:
        """All the fields, with contiguous arrays as leaves, which orjson writes directly."""
        return dict(contiguous(fields_of(self)))

    def as_requested(self, structured: bool) -> Any:
        return self if structured else tuple(getattr(self, name) for name in LIST_OUTPUT)

    def __getattr__(self, name: str) -> Any:
        if name not in ResultDocument.model_fields:
            raise AttributeError(f"A result has no field {name!r}")
        value = self.__dict__[name] = revive(self._read(name), ResultDocument.model_fields[name].annotation)
        return value

    def __dir__(self) -> list[str]:
        return [*ResultDocument.model_fields, "document"]

    def __reduce__(self) -> tuple[Any, ...]:
        return Result.from_document, (self.document(),)

    def __repr__(self) -> str:
        return self.summary or f"<Result of {self.method}, {self.ncomp} sizes>"


def fields_of(result: Result) -> dict[str, Any]:
    """The document, with arrays as they lie in memory: a copy of `reg` may be most of a job's memory."""
    return {name: result._read(name) for name in ResultDocument.model_fields}


def revive(value: Any, annotation: Any) -> Any:
    """A value of a document as Python callers want it, guided by its type in the schema."""
    if value is None:
        return None
    kind, depth = _element_type(annotation)
    if kind is ModelDocument:
        return _as_fields(plain(value))
    if depth and kind in (float, int, bool):
        nullable = kind is not float and not isinstance(value, np.ndarray) and None in value
        return np.array(value, float if nullable else kind, copy=None)
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return value
    if depth:
        return [revive(item, kind) for item in value]
    names = {field.alias or name: field.annotation for name, field in kind.model_fields.items()}
    return Fields({name: revive(value.get(name), inner) for name, inner in names.items()})


def _element_type(annotation: Any) -> tuple[Any, int]:
    """What is inside any lists and optionals, and how many lists deep."""
    inner = [argument for argument in get_args(annotation) if argument is not NoneType]
    if get_origin(annotation) not in (list, Union, UnionType) or len(inner) != 1:
        return annotation, 0
    kind, depth = _element_type(inner[0])
    return kind, depth + (get_origin(annotation) is list)


def _as_fields(value: Any) -> Any:
    if isinstance(value, dict):
        return Fields({name: _as_fields(item) for name, item in value.items()})
    return [_as_fields(item) for item in value] if _is_records(value) else value


def contiguous(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: contiguous(item) if isinstance(item, _NESTED) else item for name, item in value.items()}
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value)
    return [contiguous(item) for item in value] if _is_records(value) else value


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
