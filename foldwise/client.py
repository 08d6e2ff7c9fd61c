"""The Python client of the service."""

import io
import os
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from time import sleep
from typing import Any, Self
from urllib.parse import quote

import httpx
import numpy as np
import orjson
from pydantic_core import to_json

from foldwise.core.arguments import from_arguments, new_rows
from foldwise.core.matrices import as_x, as_y
from foldwise.core.result import Result, revive
from foldwise.packed import CHUNK_BYTES, MEDIA_TYPE, PackedResult
from foldwise.spec.datasets import Dataset, DatasetPage
from foldwise.spec.errors import InputError
from foldwise.spec.jobs import FINAL, Job, JobPage, Status
from foldwise.spec.prediction import KeptModel, ModelInfo, ModelPage, Prediction
from foldwise.spec.request import plain, request_from_arguments
from foldwise.spec.result import ResultDocument

Progress = Callable[[float], object]
_WORTH_RETRYING = (429, 502, 503, 504)
_TRIES_OF_A_NEW_ADDRESS = 3
_POLL_SECONDS, _WAIT_SECONDS = 1, 30


class ServiceError(Exception):
    """Any failure but bad input, which is an `InputError`. `status` is None if there was no HTTP error to quote."""

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        super().__init__(code, message, status)
        self.code, self.message, self.status = code, message, status

    def __str__(self) -> str:
        return self.message


class Client:
    """A connection to one service. `api_key` defaults to FOLDWISE_API_KEY."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, *, retries: int = 10, timeout: float = 300
    ) -> None:
        key = (api_key or os.environ.get("FOLDWISE_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("invalid_value", "The API key may hold only printable ASCII.", field="api_key")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError("invalid_value", "The URL must look like http://HOST:PORT or https://HOST.", field="url")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=5),
            verify=address.scheme == "https",  # Loading certificates takes longer than a small job does.
        )
        self._retries, self._has_answered = retries, False
        self.close = weakref.finalize(self, self._http.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def crossval(
        self,
        x: Any,
        y: Any = None,
        method: Any = None,
        cvi: Any = None,
        ncomp: Any = None,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> Any:
        """`foldwise.crossval`, run by the service. Ctrl-C cancels the job."""
        job = self.submit(x, y, method, cvi, ncomp, **options)
        try:
            return self.result(job, progress=progress)
        except KeyboardInterrupt:
            self.abandon(job)
            raise

    def submit(
        self,
        x: Any,
        y: Any = None,
        method: Any = None,
        cvi: Any = None,
        ncomp: Any = None,
        *,
        idempotency_key: str | None = None,
        webhook: str | None = None,
        **options: Any,
    ) -> Job:
        """Queue a job, without waiting. x, y, `groups` and `samples` may refer to a dataset."""
        given = {"x": x, "y": y, "groups": options.get("groups"), "samples": options.get("samples"), "webhook": webhook}
        as_sent = {name: plain(value) for name, value in given.items() if isinstance(value, Mapping | str)}
        keywords = {name: value for name, value in options.items() if name not in as_sent}
        if "x" in as_sent or "y" in as_sent:
            x, y = None if "x" in as_sent else as_x(x), None if "y" in as_sent else as_y(y)
            request = request_from_arguments(method, cvi, ncomp, keywords)
        else:
            x, y, request = from_arguments(x, y, method, cvi, ncomp, keywords)
        body = _npz_body(request.model_dump(mode="json", exclude_unset=True) | as_sent, x=x, y=y)
        body["headers"]["Idempotency-Key"] = idempotency_key or uuid.uuid4().hex
        return Job.model_validate(self.request("POST", "/v1/jobs", **body), extra="ignore")

    def result(self, job: Job | str, *, progress: Progress | None = None) -> Any:
        """Wait for a job, and give what `foldwise.crossval` would."""
        answer = self._await_result(job, progress, f"{MEDIA_TYPE}, application/json")
        is_packed = isinstance(answer, PackedResult)  # A service of another version may answer in JSON.
        result = Result(answer.value) if is_packed else Result.from_document(self._whole(job, answer))
        return result.as_requested(result.provenance.options["structureoutput"])

    def document(self, job: Job | str, *, progress: Progress | None = None) -> dict[str, Any]:
        """Wait for a job, and give its whole result as parsed JSON."""
        return self._whole(job, self._await_result(job, progress, "application/json"))

    def _whole(self, job: Job | str, answer: dict[str, Any] | list[Any]) -> dict[str, Any]:
        if isinstance(answer, dict):
            return answer
        every_field = {"fields": ",".join(ResultDocument.model_fields)}
        return dict(self.request("GET", f"{_path('jobs', job)}/result", params=every_field))

    def _await_result(self, job: Job | str, progress: Progress | None, accept: str) -> Any:
        if progress:
            self.wait(job, progress=progress)
        headers = {"Accept": accept, "Prefer": f"wait={_WAIT_SECONDS}"}
        while True:
            try:
                return self.request("GET", f"{_path('jobs', job)}/result", headers=headers)
            except ServiceError as error:
                if error.code == "job_failed" and (fault := self.job(job).error) and fault.field:
                    raise InputError(**fault.model_dump()) from None
                if error.code != "job_not_finished":
                    raise

    def wait(self, job: Job | str, *, progress: Progress | None = None) -> Job:
        """The job, once it has succeeded, failed or been cancelled."""
        while True:
            job = self.job(job, wait=_POLL_SECONDS if progress else _WAIT_SECONDS)
            if progress:
                progress(job.progress)
            if job.status in FINAL:
                return job

    def job(self, job: Job | str, *, wait: int = 0) -> Job:
        answer = self.request("GET", _path("jobs", job), headers={"Prefer": f"wait={wait}"})
        return Job.model_validate(answer, extra="ignore")

    def jobs(self, status: Status | None = None) -> Iterator[Job]:
        """Newest first. Pages are fetched as they are needed."""
        for page in self._pages("/v1/jobs", **({"status": status} if status else {})):
            yield from JobPage.model_validate(page, extra="ignore").jobs

    def cancel(self, job: Job | str) -> Job:
        return Job.model_validate(self.request("POST", f"{_path('jobs', job)}/cancel", repeatable=True), extra="ignore")

    def abandon(self, job: Job | str) -> None:
        """Cancel a job if that can be done at once, and never fail."""
        with suppress(httpx.HTTPError):
            self._http.post(f"{_path('jobs', job)}/cancel", timeout=5)

    def delete(self, job: Job | str) -> None:
        self.request("DELETE", _path("jobs", job))

    def upload(self, path: str | os.PathLike[str], **read_options: Any) -> Dataset:
        """Have the service read a file, and keep it for any number of jobs. Keywords are those of `ReadOptions`."""
        params = {"filename": Path(path).name.encode(errors="replace").decode()}
        params |= {name: value for name, value in read_options.items() if value is not None}
        body = _body(Path(path).read_bytes(), "application/octet-stream")
        return Dataset.model_validate(self.request("POST", "/v1/datasets", params=params, **body), extra="ignore")

    def datasets(self) -> Iterator[Dataset]:
        for page in self._pages("/v1/datasets"):
            yield from DatasetPage.model_validate(page, extra="ignore").datasets

    def delete_dataset(self, dataset: Dataset | str) -> None:
        self.request("DELETE", _path("datasets", dataset))

    def keep_model(self, job: Job | str, ncomp: Any = None) -> KeptModel:
        """Wait for a job, and keep its model at `ncomp`: by default, at the suggested size."""
        answer = self.request("POST", "/v1/models", json={"job": self.wait(job).id, "ncomp": plain(ncomp)})
        return KeptModel.model_validate(answer, extra="ignore")

    def model(self, model: ModelInfo | str) -> KeptModel:
        return KeptModel.model_validate(self.request("GET", _path("models", model)), extra="ignore")

    def models(self) -> Iterator[ModelInfo]:
        for page in self._pages("/v1/models"):
            yield from ModelPage.model_validate(page, extra="ignore").models

    def delete_model(self, model: ModelInfo | str) -> None:
        self.request("DELETE", _path("models", model))

    def predict(self, model: ModelInfo | str, x: Any, *, samples: Any = None, variables: Any = None) -> Any:
        """`foldwise.predict`, by a kept model. x and `samples` may refer to a dataset."""
        if isinstance(x, Mapping):
            body = _npz_body(plain({"x": x, "samples": samples, "variables": variables}))
        else:
            x, names = new_rows(x, samples, variables)
            body = _npz_body(names.model_dump(exclude_unset=True), x=x)
        path = f"{_path('models', model)}/predict"
        return revive(self.request("POST", path, repeatable=True, **body), Prediction)

    def _pages(self, path: str, **params: str) -> Iterator[dict[str, Any]]:
        while True:
            yield (page := self.request("GET", path, params=params))
            if not page["next_cursor"]:
                return
            params["cursor"] = page["next_cursor"]

    def request(self, method: str, path: str, *, repeatable: bool = False, **arguments: Any) -> Any:
        """Any route's parsed answer. A POST that may have arrived is sent again only if that can do no harm."""
        repeatable = repeatable or method != "POST" or "Idempotency-Key" in arguments.get("headers", {})
        attempt = 0
        while True:
            pause = min(0.25 * 2**attempt, 8)
            try:
                response = self._http.request(method, path, **arguments)
            except httpx.TransportError as error:
                never_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                is_wrong_address = never_sent and not self._has_answered and attempt >= _TRIES_OF_A_NEW_ADDRESS
                if attempt >= self._retries or is_wrong_address or not (repeatable or never_sent):
                    address = self._http.base_url.netloc.decode()
                    message = f"No answer from {address} ({error or type(error).__name__}). Is foldwise running there?"
                    raise ServiceError("unreachable", message) from error
            else:
                self._has_answered = True
                if method == "DELETE" and attempt and response.status_code == 404:
                    return None  # The attempt whose answer was lost did it.
                if attempt >= self._retries or not repeatable or response.status_code not in _WORTH_RETRYING:
                    return _parsed(response)
                asked = response.headers.get("Retry-After", "")
                pause = min(int(asked), 60) if asked.isdecimal() else pause
            sleep(pause)
            attempt += 1


def _npz_body(fields: Mapping[str, Any], **arrays: Any) -> dict[str, Any]:
    """The binary form of a request."""
    file = io.BytesIO()
    given = {name: array for name, array in arrays.items() if array is not None}
    np.savez(file, allow_pickle=False, request=np.frombuffer(to_json(fields), np.uint8), **given)
    return _body(file.getvalue(), "application/x-npz")


def _body(data: bytes, media_type: str) -> dict[str, Any]:
    """In slices, since httpx copies all that is left of a piece each time that the socket takes a part."""
    view = memoryview(data)
    slices = [view[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]
    return {"content": slices, "headers": {"Content-Type": media_type, "Content-Length": str(len(data))}}


def _path(kind: str, item: Job | Dataset | ModelInfo | str) -> str:
    # Escaped, so that no id can name another route.
    return f"/v1/{kind}/{quote(item if isinstance(item, str) else item.id, safe='').replace('.', '%2E') or '-'}"


def _parsed(response: httpx.Response) -> Any:
    status = response.status_code
    if status == 204:
        return None
    if response.headers.get("Content-Type") == MEDIA_TYPE:
        return PackedResult(io.BytesIO(response.content))
    with suppress(orjson.JSONDecodeError):
        answer = orjson.loads(response.content)
        if response.is_success:
            return answer
        if isinstance(answer, dict) and {"code", "detail"} <= answer.keys():
            if status in (413, 422):
                where = {name: answer.get(name) for name in ("field", "row", "column", "limit")}
                raise InputError(answer["code"], answer["detail"], **where)
            raise ServiceError(answer["code"], answer["detail"], status)
    message = f"The answer ({status} {response.reason_phrase}) is not foldwise's. Check the URL."
    raise ServiceError("unexpected_answer", message, status)
