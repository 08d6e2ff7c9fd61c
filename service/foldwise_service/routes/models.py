"""/v1/models"""

from threading import Lock
from typing import Annotated, Any

import orjson
from cachetools import LRUCache, cached
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from foldwise.core.arguments import new_rows
from foldwise.core.model import Model
from foldwise.core.predict import apply_model, choose_size
from foldwise.core.result import contiguous
from foldwise.jobs.items import Item, Items
from foldwise.packed import PackedResult
from foldwise.spec.errors import InputError, parse
from foldwise.spec.prediction import Keep, KeptModel, ModelInfo, ModelPage, NewRows, Prediction
from foldwise.spec.request import plain
from foldwise.spec.settings import Settings
from foldwise.tables.new_rows import select_new_rows
from foldwise_service.body import Body, receive_body
from foldwise_service.context import Caller, CurrentCaller
from foldwise_service.decoding import JSON, decode_fields
from foldwise_service.inputs import open_sources, take_references
from foldwise_service.openapi import problems, request_body
from foldwise_service.paging import PageQuery

router = APIRouter(prefix="/v1/models", tags=["models"])

ModelId = Annotated[str, Path(description="The model's `id`.")]
MODEL, DOCUMENT_FILE = "model", "model.json"
_CACHE_BYTES = 2**28
_SPECTRUM = {"x": [[2.61, 2.74, 3.12, 2.98]], "samples": ["T-104"]}


@router.post(
    "",
    status_code=201,
    response_model=KeptModel,
    response_description="The model. `Location` is its path.",
    responses=problems(404, 409, 413, 507),
    openapi_extra=request_body(Keep, {"At the suggested size": {"job": "ID"}}),
)
async def keep_model(request: Request, caller: CurrentCaller) -> Response:
    """Keep a job's model at one size, for `predict`."""
    async with receive_body(request, caller.service.storage) as body:
        return await run_in_threadpool(_keep, body, caller)


@router.get("")
def list_models(query: Annotated[PageQuery, Query()], caller: CurrentCaller) -> ModelPage:
    """Your models, newest first."""
    items, next_cursor = caller.items(MODEL).page(query.limit, query.cursor)
    return ModelPage(models=[_info(item) for item in items], next_cursor=next_cursor)


@router.get("/{model_id}", response_model=KeptModel, responses=problems(404))
def get_model(model_id: ModelId, caller: CurrentCaller) -> Response:
    """A model, with its coefficients and all else that is needed to apply it."""
    models = caller.items(MODEL)
    with models.open(model_id, DOCUMENT_FILE) as file:
        return Response(_with_document(models.get(model_id), file.read()), media_type=JSON)


@router.delete("/{model_id}", status_code=204, response_class=Response, responses=problems(404))
def delete_model(model_id: ModelId, caller: CurrentCaller) -> None:
    """Remove a model."""
    caller.items(MODEL).delete(model_id)


@router.post(
    "/{model_id}/predict",
    response_model=Prediction,
    responses=problems(404, 413, 507),
    openapi_extra=request_body(NewRows, {"One spectrum": _SPECTRUM}, npz=True),
)
async def predict(model_id: ModelId, request: Request, caller: CurrentCaller) -> Response:
    """Apply a model to new rows, and flag those that lie outside its calibration."""
    async with receive_body(request, caller.service.storage) as body:
        return Response(await run_in_threadpool(_predict, model_id, body, caller), media_type=JSON)


def _keep(body: Body, caller: Caller) -> Response:
    asked = parse(Keep, decode_fields(body, caller.service.settings))
    record = caller.record(asked.job)
    with caller.open_result(record) as file:
        stored = PackedResult(file)
        result = {name: stored.value(name) for name in ("model", "selection", "rmsecv", "warnings")}
    model = choose_size(Model.from_document(result["model"]), asked.ncomp, result["selection"])
    sizes = [fit.size for fit in model.fits] * (len(result["rmsecv"]) // len(model.fits))
    info = {
        "job": record.job.id,
        "metadata": record.job.metadata,
        **{name: model.header[name] for name in ("method", "n_variables", "responses")},
        "ncomp": model.ncomp,
        "sizes": sizes,
        "rmsecv": [errors[size - 1] for errors, size in zip(plain(result["rmsecv"]), sizes, strict=True)],
        "warnings": result["warnings"],
    }
    document = _encode(model.document())
    item = caller.items(MODEL).create(info, {DOCUMENT_FILE: lambda file: file.write(document)})
    return Response(_with_document(item, document), 201, {"Location": f"{router.prefix}/{item.id}"}, JSON)


def _predict(model_id: str, body: Body, caller: Caller) -> bytes:
    models, settings = caller.items(MODEL), caller.service.settings
    models.get(model_id)  # Whether it still exists, and is the caller's, is never cached.
    model, _ = _load(models, model_id)
    fields = decode_fields(body, settings)
    if unknown := sorted(fields.keys() - NewRows.model_fields.keys()):
        message = f"{unknown[0][:60]} is not a known field: give x, samples and variables."
        raise InputError("unknown_field", message, field=unknown[0][:60])
    if fields.get("x") is None:
        raise InputError("missing_field", "x is required.", field="x")
    warnings = []
    if isinstance(fields["x"], dict):
        chosen = select_new_rows(open_sources(take_references(fields), caller), model.header["variables"])
        named = {name: fields.get(name) or getattr(chosen.request, name) for name in ("samples", "variables")}
        fields, warnings = {"x": chosen.x, **named}, chosen.reading["warnings"]
    x, names = new_rows(**fields)
    _check_work(model, len(x), settings)
    return _encode({**apply_model(model, x, names), "warnings": warnings})


@cached(LRUCache(_CACHE_BYTES, getsizeof=lambda entry: entry[1]), key=lambda _, model_id: model_id, lock=Lock())
def _load(models: Items, model_id: str) -> tuple[Model, int]:
    """The model, which never changes, and the size of its document: more than its arrays take."""
    with models.open(model_id, DOCUMENT_FILE) as file:
        document = file.read()
    return Model.from_document(orjson.loads(document)), len(document)


def _check_work(model: Model, rows: int, settings: Settings) -> None:
    """The answer comes at once, without the queue. LWR compares each new row with every calibration row."""
    limit = settings.max_cells // sum(len(fit.y_mean) + (fit.rows if fit.lwr else 1) for fit in model.fits)
    if rows > limit:
        message = f"x has {rows:,} rows, and this model takes {limit:,} at a time (FOLDWISE_MAX_CELLS); send fewer."
        raise InputError("limit_exceeded", message, field="x", limit=limit)


def _info(item: Item) -> ModelInfo:
    return ModelInfo(id=item.id, created_at=item.created_at, **item.document)


def _with_document(item: Item, document: bytes) -> bytes:
    return _encode({**_info(item).model_dump(mode="json"), "model": orjson.Fragment(document)})


def _encode(value: dict[str, Any]) -> bytes:
    return orjson.dumps(contiguous(value), option=orjson.OPT_SERIALIZE_NUMPY)
