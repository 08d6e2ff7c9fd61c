"""Bodies, good and bad."""

import json
import random
import zipfile
from contextlib import suppress
from io import BytesIO

import numpy as np
import pytest

from foldwise.spec.errors import InputError
from foldwise.spec.settings import Settings
from foldwise_service.decoding import matrix
from foldwise_service.decoding.npz import decode_npz
from tests.service.jobs import JSON, NPZ, npz, refusal, small_job

BAD_VALUES = ["NaN", "Infinity", "-Infinity", "1e999", "9" * 400, "true", '"2"', '"]]"', "null", "[1]", "{}"]
X, Y = np.random.default_rng(0).normal(size=(12, 4)), np.arange(12.0)


def post(api, text):
    return api.post("/v1/jobs", content=text, headers=JSON)


@pytest.mark.parametrize("value", BAD_VALUES, ids=lambda value: value[:9])
@pytest.mark.parametrize(("field", "row", "column"), [("x", 0, 0), ("x", 1990, 19), ("y", 7, 1)])
def test_a_bad_value_is_named_by_row_and_column(api, field, row, column, value):
    body = small_job(rows=max(row + 10, 20), columns=20)
    body["y"] = [[number, -number] for number in body["y"]]
    body[field][row][column] = "HERE"
    problem = refusal(post(api, json.dumps(body).replace('"HERE"', value)), 422)
    assert (problem["field"], problem["row"], problem["column"]) == (field, row, column)


@pytest.mark.parametrize("row", [[1.0] * 5, [1.0] * 7, [], 3, None, "row"])
def test_a_ragged_row_is_named(api, row):
    body = small_job()
    body["x"][4] = row
    problem = refusal(api.post("/v1/jobs", json=body), 422)
    assert (problem["field"], problem["row"]) == ("x", 4)


def test_a_row_coded_0_may_hold_null(api):
    body = small_job(cvi=[0] + [1, 2, 3] * 6 + [1])
    body["x"][0][2] = body["y"][0] = None
    assert api.run(body)["cvpred"][0] == [[None] * 3]


def spliced(text):
    return json.dumps(small_job())[:-1] + f", {text}}}"


BAD_BODIES = [
    *("", "[]", "null", "{", "{}", '{"x": []}', '{"x": [[]]}', '{"x": 1}', '{"x": {}}', '{"x": [1, 2]}', '{"x": [[1]'),
    *('{"x": [[1],]}', '{"x": [[1] [2]]}', '{"x": [[1]]]}', '{"x": [[01]]}', b'{"x": [[1, "\xff"]]}', b"\xff\xfe\x00"),
    *("[" * 100_000, '{"x": ' + "[" * 100_000, '{"x": ' + "[" * 5000 + "]" * 5000 + "}"),
    *map(spliced, ('"x": [[1]]', '"ncomp": 2', '"nComp": 2', r'"\ud800": 1', r'"method": "\ud800"', '"webhook": 1')),
    *map(spliced, (r'"metadata": {"a": ["\udfff"]}', '"metadata": {"a": NaN}', '"cvi": ' + "9" * 5000)),
    spliced('"metadata": ' + '{"a":' * 40 + "1" + "}" * 40),
    spliced('"metadata": ' + '{"a":' * 100_000 + "1" + "}" * 100_000),
]


def test_bad_bodies_are_refused_and_leave_nothing(server, api):
    newest, inputs = api.get("/v1/jobs").json()["jobs"][:1], set(server.data_dir.glob("files/job/*.input"))
    for body in BAD_BODIES:
        refusal(post(api, body), 422)
    assert [job["id"] for job in api.get("/v1/jobs").json()["jobs"][:1]] == [job["id"] for job in newest]
    assert set(server.data_dir.glob("files/job/*.input")) == inputs


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(api, encoding):
    body = small_job(responses=["Öl"])
    job = post(api, json.dumps(body, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)).json()
    assert api.result(job, fields="responses,press") == {"responses": ["Öl"], "press": api.run(body)["press"]}


def test_decoding_by_blocks_agrees_with_the_standard_parser_on_damaged_text(monkeypatch):
    rng, settings, accepted = random.Random(0), Settings(), 0
    for _ in range(4000):
        monkeypatch.setattr(matrix, "BLOCK_BYTES", rng.choice([1, 9, 40, 1000]))
        members = [("x", [[rng.choice([1, -2.5, 3e-7, None]) for _ in range(3)] for _ in range(5)])]
        members += [("metadata", {"x": [[7]], "b": '"x": [[8]] \\'}), ("y", ["]]", "x"])]
        text = list(json.dumps(dict(rng.sample(members, 3)), indent=rng.choice([None, 1])))
        for _ in range(rng.choice([0, 1, 1, 2])):
            at = rng.randrange(len(text))
            text[at : at + rng.choice([0, 1])] = rng.choice(["", *'[],"{} 1'])
        text = "".join(text)
        with suppress(InputError):
            fields = matrix.decode_json(text.encode(), settings)
            if isinstance(fields.get("x"), np.ndarray):
                fields["x"] = np.where(np.isnan(fields["x"]), None, fields["x"]).tolist()
            assert fields == json.loads(text)
            accepted += 1
            continue
        with suppress(ValueError):
            rows = json.loads(text)["x"]
            assert {type(value) for row in rows for value in row} - {int, float, type(None)} or len(
                {*map(len, rows)}
            ) > 1
    assert accepted > 1000


def with_false_shape():
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**4, 10**4)})
    return file.getvalue()


def test_bad_npz_files_are_refused(api):
    for content in (
        b"",
        npz(x=X, y=Y)[:-30],
        with_false_shape(),
        npz(x=X, y=Y, save=np.savez_compressed),
        npz(x=X.astype(object), y=Y),
        npz(x=X.astype(complex), y=Y),
        npz(x=X, y=Y, z=Y),
        npz({"y": [1]}, x=X, y=Y),
    ):
        refusal(api.post("/v1/jobs", content=content, headers=NPZ), 422, "invalid_npz")
    for x, y in ((X[None], Y), (X > 0, Y), (X[0, 0], Y), (X, Y[:5]), (X, np.array(["\ud800", "a"] * 6))):
        refusal(api.post("/v1/jobs", content=npz(x=x, y=y), headers=NPZ), 422)


def test_a_damaged_npz_is_refused_or_read_right():
    rng, good, settings = random.Random(0), npz(x=X[:2], y=Y[:2]), Settings()
    for _ in range(3000):
        damaged = bytearray(good)
        damaged[rng.randrange(len(good))] = rng.randrange(256)
        with suppress(InputError):
            fields = decode_npz(BytesIO(damaged), len(good), settings)
            np.testing.assert_array_equal(fields.get("x", X[:2]), X[:2])
