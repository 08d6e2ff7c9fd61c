"""A decoded submission as a job's input. Here, and nowhere else, x and y become arrays."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from foldwise.core.matrices import as_x, as_y
from foldwise.jobs.inputs import JobInput
from foldwise.jobs.storage import NotFoundError
from foldwise.spec.datasets import DatasetReference
from foldwise.spec.errors import InputError, from_validation
from foldwise.spec.request import parse_request
from foldwise.tables.selection import FIELDS, Source, select
from foldwise.tables.stored import load_book
from foldwise.tables.table import Book
from foldwise_service.context import Caller
from foldwise_service.errors import ApiError

DATASET, TABLES_FILE = "dataset", "tables"
_REFERENCES = TypeAdapter(dict[str, DatasetReference])


def resolve_input(fields: dict[str, Any], caller: Caller) -> JobInput:
    """`fields` holds x and y as they were sent (an array, a list or an object), and the fields of a `Request`."""
    references = take_references(fields)
    x, y = fields.pop("x", None), fields.pop("y", None)
    request = parse_request(fields)
    if x is None and "x" not in references:
        raise InputError("missing_field", "x is required.", field="x")
    if not references:
        return JobInput(as_x(x), as_y(y), request)
    # The job gets its own copy of the values, so that deleting the dataset cannot harm it.
    chosen = select(open_sources(references, caller), request)
    x, y = x if chosen.x is None else chosen.x, y if chosen.y is None else chosen.y
    return JobInput(as_x(x), as_y(y), chosen.request, chosen.reading)


def take_references(fields: dict[str, Any]) -> dict[str, Any]:
    references = {name: fields.pop(name) for name in FIELDS if isinstance(fields.get(name), dict)}
    for name in ("groups", "samples"):
        if "x" in references and isinstance(fields.get(name), str):
            references[name] = {"dataset": references["x"].get("dataset"), "columns": fields.pop(name)}
    return references


def open_sources(references: Mapping[str, Any], caller: Caller) -> dict[str, Source]:
    """What `select` needs, from dataset references as they were sent, by field."""
    try:
        parsed = _REFERENCES.validate_python(references)
    except ValidationError as error:
        raise from_validation(error) from None
    books: dict[str, Book] = {}
    for field, reference in parsed.items():
        if reference.dataset not in books:
            books[reference.dataset] = _load(reference.dataset, field, caller)
    return {field: Source(books[reference.dataset], reference) for field, reference in parsed.items()}


def _load(dataset_id: str, field: str, caller: Caller) -> Book:
    try:
        with caller.items(DATASET).open(dataset_id, TABLES_FILE) as file:
            return load_book(file)
    except NotFoundError:
        message = f"There is no dataset with the id in {field}. Upload the file with POST /v1/datasets."
        raise ApiError(404, "not_found", message, field=f"{field}.dataset") from None
