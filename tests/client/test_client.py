"""The client against a real service."""

import inspect

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise import Client, InputError
from foldwise.client import ServiceError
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
