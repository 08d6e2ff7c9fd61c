"""The client against a real service."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise import Client, InputError
from foldwise.client import ServiceError
from foldwise.spec.result import ResultDocument
from tests.reference_data import EXAMPLES, dataset

TECATOR = dataset("tecator")
X, FAT = TECATOR.x, TECATOR.y[:, 1]


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as connected:
        yield connected


def test_it_is_crossval_by_another_road(client):
    assert list(inspect.signature(client.crossval).parameters) == list(inspect.signature(foldwise.crossval).parameters)
    arguments, options = (X, FAT, "pls", ["vet", 5], 6), {"jackknife": True, "groups": np.arange(215) // 5}
    fractions = []
    there, here = (
        client.crossval(*arguments, **options, progress=fractions.append),
        foldwise.crossval(*arguments, **options),
    )
    assert type(there) is type(here)
    for field in ("press", "rmsecv", "cvpred", "reg", "cvi"):
        np.testing.assert_allclose(getattr(there, field), getattr(here, field), rtol=1e-7, strict=True)
    assert there.provenance.data_sha256 == here.provenance.data_sha256
    assert fractions[-1] == 1
    assert client.crossval(X, FAT, there.model).ncomp == 6


def assert_alike(there, here):
    assert type(there) is type(here) or isinstance(here, np.generic)
    if isinstance(here, dict):
        assert list(there) == list(here)
        there, here = list(there.values()), list(here.values())
    if isinstance(here, list):
        for pair in zip(there, here, strict=True):
            assert_alike(*pair)
    elif isinstance(here, np.ndarray | float):
        np.testing.assert_allclose(there, here, rtol=1e-6, atol=1e-8, strict=True)
    else:
        assert there == here


@pytest.mark.parametrize(
    ("y", "method", "options"),
    [
        (FAT, "pls", {"permutations": 3, "cvi": [0, -1, *[1, 2, 3] * 71], "samples": ["NaN", "\0", *range(213)]}),
        (TECATOR.y, "pcr", {"per_response": True, "jackknife": True}),
        (np.where(FAT > 20, "fat", "lean"), "nip", {}),
        (None, "pca", {}),
        (FAT, "lwr", {}),
    ],
)
def test_every_field_is_as_in_process(client, y, method, options):
    there, here = (run(X, y, method, ncomp=3, **options) for run in (client.crossval, foldwise.crossval))
    for field in ResultDocument.model_fields.keys() - {"provenance", "plot"}:
        assert_alike(getattr(there, field), getattr(here, field))
    assert there.press.flags.writeable
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(there)).press, there.press)


def test_a_large_result_is_the_same_in_binary_and_in_json(client):
    job = client.submit(np.tile(X, 8), FAT, "pls", ["loo"], 4, jackknife=True)
    reg = client.result(job).reg
    assert reg.nbytes > 5 * 2**20
    assert reg.tolist() == client.document(job)["reg"]


@pytest.mark.parametrize("structured", ["yes", "no"])
def test_a_service_with_another_binary_form_answers_in_json(client, structured, monkeypatch):
    job = client.submit(X, FAT, ncomp=2, structureoutput=structured)
    binary = client.result(job)
    monkeypatch.setattr("foldwise.client.MEDIA_TYPE", "application/x-foldwise-result-20")
    text = client.result(job)
    np.testing.assert_equal(*((each.press if structured == "yes" else each) for each in (text, binary)))


def test_frames_lend_their_names_and_leave_no_upload(client):
    table, before = pd.read_csv(EXAMPLES / "tecator.csv", index_col="sample"), list(client.datasets())
    result = client.crossval(table.loc[:, "850":], table[["fat", "water"]], ncomp=2)
    assert (result.responses, result.samples[0], result.variables[0]) == (["fat", "water"], 1, "850")
    assert list(client.datasets()) == before


def test_classes_and_the_list_output(client):
    outputs = client.crossval(X, np.where(FAT > 20, "fat", "lean"), ncomp=3, structureoutput="no")
    assert isinstance(outputs, tuple)
    assert outputs[5].shape == (2, 2, 3)


def test_bad_input_raises_as_in_process(client):
    x = X.copy()
    x[3, 7] = np.nan
    with pytest.raises(InputError) as caught:
        client.crossval(x, FAT)
    assert (caught.value.field, caught.value.row, caught.value.column) == ("x", 3, 7)


def test_submit_list_cancel_and_delete(client):
    job = client.submit(X, FAT, "lwr", ["rnd", 10, 500], 10, metadata={"batch": "B-17"})
    assert job.id in [each.id for each in client.jobs()]
    assert client.cancel(job.id).status == client.wait(job).status == "cancelled"
    assert next(client.jobs("cancelled")).metadata == {"batch": "B-17"}
    with pytest.raises(ServiceError, match="cancelled"):
        client.result(job)
    client.delete(job)
    for job_id in (job.id, "..", "", "../datasets"):
        with pytest.raises(ServiceError) as caught:
            client.job(job_id)
        assert caught.value.status == 404


def test_ones_own_idempotency_key_names_one_job(client):
    assert len({client.submit(X, FAT, ncomp=2, idempotency_key="client-test").id for _ in range(2)}) == 1


def test_an_upload_serves_jobs(client):
    upload = client.upload(EXAMPLES / "tecator.csv")
    expected = foldwise.crossval(X, FAT, ncomp=4).rmsecv
    for y in ({"dataset": upload.id, "columns": "fat"}, FAT):
        np.testing.assert_allclose(client.crossval({"dataset": upload.id}, y, ncomp=4).rmsecv, expected)
    client.delete_dataset(upload)
