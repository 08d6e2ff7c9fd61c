"""/v1/datasets"""

from functools import partial
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field

from foldwise.jobs.items import Item
from foldwise.spec.datasets import Dataset, DatasetPage, ReadOptions
from foldwise.tables.files import read_file
from foldwise.tables.roles import describe
from foldwise.tables.stored import write_book
from foldwise_service.body import Body, receive_body
from foldwise_service.context import Caller, CurrentCaller
from foldwise_service.errors import ApiError
from foldwise_service.inputs import DATASET, TABLES_FILE
from foldwise_service.openapi import problems
from foldwise_service.paging import PageQuery

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

DatasetId = Annotated[str, Path(description="The dataset's `id`.")]
_FILE = {"schema": {"type": "string", "format": "binary", "description": "CSV, TSV, xlsx, xls, ods, npy or mat."}}
# Uploads take turns apart from the threads that other requests need, and so also bound the memory that they take.
_READERS = CapacityLimiter(2)


class UploadQuery(ReadOptions):
    filename: Annotated[str, Field(min_length=1, max_length=255)] = "upload"
    """What messages and results call the file. Its format is told by its content."""


@router.post(
    "",
    status_code=201,
    response_description="What was read. `Location` is the dataset's path.",
    responses=problems(413, 415, 507),
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}},
)
async def upload_dataset(
    request: Request, response: Response, query: Annotated[UploadQuery, Query()], caller: CurrentCaller
) -> Dataset:
    """Read a file once, for any number of jobs. The body is the file itself, as with `curl --data-binary`."""
    async with receive_body(request, caller.service.storage) as body:
        dataset = await to_thread.run_sync(_keep, body, query, caller, limiter=_READERS)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(query: Annotated[PageQuery, Query()], caller: CurrentCaller) -> DatasetPage:
    """Your datasets, newest first."""
    items, next_cursor = caller.items(DATASET).page(query.limit, query.cursor)
    return DatasetPage(datasets=[_dataset(item) for item in items], next_cursor=next_cursor)


@router.get("/{dataset_id}", responses=problems(404))
def get_dataset(dataset_id: DatasetId, caller: CurrentCaller) -> Dataset:
    """What was read from the file."""
    return _dataset(caller.items(DATASET).get(dataset_id))


@router.delete("/{dataset_id}", status_code=204, response_class=Response, responses=problems(404))
def delete_dataset(dataset_id: DatasetId, caller: CurrentCaller) -> None:
    """Remove a dataset. Jobs that were accepted have their own copy of the data."""
    caller.items(DATASET).delete(dataset_id)


def _keep(body: Body, query: UploadQuery, caller: Caller) -> Dataset:
    if body.media_type.startswith("multipart/"):
        raise ApiError(415, "unsupported_media_type", "Send the file itself as the body, not a form that holds it.")
    options = ReadOptions(**query.model_dump(exclude={"filename"}))
    book = read_file(body.source(), query.filename, options, caller.service.settings)
    body.file.close()  # Its room on disk and its pages of cache can serve the dataset.
    tables = [describe(table).model_dump(mode="json") for table in book.tables]
    document = {"filename": book.filename, "tables": tables, "skipped": book.skipped}
    return _dataset(caller.items(DATASET).create(document, {TABLES_FILE: partial(write_book, book=book)}))


def _dataset(item: Item) -> Dataset:
    return Dataset(id=item.id, created_at=item.created_at, **item.document)
