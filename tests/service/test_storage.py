"""What is stored: format 1 stays readable, and kept things belong to their owner."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from foldwise import Client
from foldwise.jobs.items import Items
from foldwise.jobs.storage import NotFoundError, Storage
from foldwise.spec.settings import Settings
from tests.servers import Cluster
from tests.service.jobs import assert_right, refusal, small_job

# Written by foldwise 0.1.0, and never to be made again: small_job() succeeded, queued, as a dataset and as a model.
FORMAT_1 = Path(__file__).with_name("format1")


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def storage(cluster):
    storage = Storage(Settings(**cluster.settings))
    with storage.redis:
        yield storage


def test_format_1_is_read_and_a_later_format_is_refused(cluster):
    shutil.copytree(FORMAT_1 / "files", cluster.folder / "data" / "files", dirs_exist_ok=True)
    for command in json.loads((FORMAT_1 / "redis.json").read_text()):
        cluster.redis.execute_command(*command)
    cluster.add_worker()
    api = cluster.add_api().api
    queued, done = api.get("/v1/jobs").json()["jobs"]
    assert (done["status"], done["metadata"]) == ("succeeded", {"batch": "B-0017"})
    for job in (done, queued):
        assert_right(api.result(job, fields="press"), small_job())
    (stored,) = (cluster.folder / "data" / "files" / "job").glob(f"{done['id']}.*.result")
    assert api.get(done["links"]["result"]).json()["method"] == "sim"
    shutil.copy(FORMAT_1 / "with-decisions.result", stored)  # The same job, with every field.
    assert api.get(done["links"]["result"]).content == stored.read_bytes().partition(b"\n")[2]
    with Client(str(api.base_url)) as client:
        assert client.result(done["id"]).cvpred.tolist() == api.result(done)["cvpred"]
    for name in ("report", "tables/predictions.csv"):
        assert api.get(f"{done['links']['self']}/{name}").status_code == 200
    assert api.post("/v1/models", json={"job": done["id"]}).status_code == 201

    (dataset,), (_, model) = api.get("/v1/datasets").json()["datasets"], api.get("/v1/models").json()["models"]
    from_file = {"x": {"dataset": dataset["id"]}, "y": {"dataset": dataset["id"], "columns": ["y"]}, "ncomp": 3}
    result = api.run(from_file)
    assert_right(result, small_job())
    assert result["samples"][:2] == ["000", "001"]
    predicted = api.post(f"/v1/models/{model['id']}/predict", json={"x": small_job()["x"]}).json()["y"]
    assert np.sqrt(np.mean((np.ravel(predicted) - small_job()["y"]) ** 2)) == pytest.approx(result["rmsec"][0][2])

    cluster.redis.hset(f"foldwise:job:{done['id']}", "format", 2)
    refusal(api.get(done["links"]["result"]), 409, "unsupported_format")


def test_items_are_kept_listed_and_deleted_by_their_owner_alone(storage):
    mine, theirs = Items(storage, "note", "alice"), Items(storage, "note", "bob")
    notes = [mine.create({"number": number}, {"text.txt": lambda file: file.write(b"kept")}) for number in range(3)]
    first, cursor = mine.page(2, None)
    assert (first, mine.page(2, cursor)) == (notes[:0:-1], (notes[:1], None))
    assert theirs.page(2, None) == ([], None)
    for action in (theirs.get, theirs.delete, lambda note_id: theirs.open(note_id, "text.txt")):
        with pytest.raises(NotFoundError):
            action(notes[0].id)
    with mine.open(notes[0].id, "text.txt") as file:
        for note in notes:
            mine.delete(note.id)
        assert file.read() == b"kept"
    assert not list((storage.root / "note").iterdir())


def test_a_result_that_waits_to_be_committed_is_no_stray(storage):
    storage.redis.hset("foldwise:job:waiting", mapping={"status": "running", "token": "current"})
    storage.redis.set("foldwise:first-use", 0)
    current, earlier = (storage.path("job", "waiting", f"{token}.result") for token in ("current", "earlier"))
    current.parent.mkdir(exist_ok=True)
    for path in (current, earlier):
        path.touch()
        os.utime(path, (1, 1))
    storage.collect_strays()
    assert (current.exists(), earlier.exists()) == (True, False)


def test_an_item_that_cannot_be_written_leaves_nothing(storage):
    items = Items(storage, "draft", "alice")
    with pytest.raises(ZeroDivisionError):
        items.create({}, {"a": lambda file: file.write(b"whole"), "b": lambda file: 1 / 0})
    assert (items.page(5, None), list((storage.root / "draft").iterdir())) == (([], None), [])
