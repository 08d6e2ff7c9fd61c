"""A result on its way to the disk and back."""

import io
from pathlib import Path

import numpy as np
import orjson
import pytest

from foldwise import packed
from foldwise.packed import PackedResult, write_result
from foldwise.spec.errors import FormatError

DOCUMENT = {
    "ncomp": np.int64(7),
    "reg": np.arange(140).reshape(7, 5, 4) / 7,
    "samples": ["NaN", "a\0b", '"', "Öl"],
    "model": {"fits": [{"mean": np.array([0.1, np.nan, -0.0, 5e-324]), "gain": None}, {"mean": np.zeros((0, 3))}]},
    "cvi": np.arange(-2, 40).reshape(1, -1),
    "flags": np.array([True, False, True]),
}
JSON = orjson.dumps(DOCUMENT, option=orjson.OPT_SERIALIZE_NUMPY)
# DOCUMENT, as the first version with this format wrote it. Never to be made again.
FORMAT_2 = Path(__file__).with_name("format2.result")


def written(document):
    file = io.BytesIO()
    write_result(file, document, structured=True)
    return file.getvalue()


@pytest.mark.parametrize("chunk_bytes", [16, 100, 500, 10**6])
@pytest.mark.parametrize("data", [written(DOCUMENT), FORMAT_2.read_bytes()], ids=["now", "format 2"])
def test_it_reads_back_whole_in_slices_of_any_size(data, chunk_bytes, monkeypatch):
    monkeypatch.setattr(packed, "CHUNK_BYTES", chunk_bytes)
    result = PackedResult(io.BytesIO(data))
    assert b"".join(result.json()) == JSON
    assert b"".join(result.json(["flags", "ncomp", "flags"])) == b'{"flags":[true,false,true],"ncomp":7}'
    assert b"".join(result.packed()) == data
    np.testing.assert_equal({name: result.value(name) for name in result.fields}, DOCUMENT)


@pytest.mark.parametrize("chunk_bytes", [16, 500, 10**6])
def test_an_array_may_lie_in_any_order(chunk_bytes, monkeypatch):
    monkeypatch.setattr(packed, "CHUNK_BYTES", chunk_bytes)
    for array in (DOCUMENT["reg"].T, DOCUMENT["reg"][::-1, 1], DOCUMENT["reg"][:, 0, 0]):
        assert PackedResult(io.BytesIO(written({"reg": array}))).value("reg").tolist() == array.tolist()


def test_a_file_that_is_cut_short_gives_no_numbers():
    result = PackedResult(io.BytesIO(written({"reg": DOCUMENT["reg"]})[:-8]))
    with pytest.raises(ValueError, match="reshape"):
        result.value("reg")


def test_a_later_format_is_refused():
    with pytest.raises(FormatError, match="format 3"):
        PackedResult(io.BytesIO(b'{"format":3}\n'))
