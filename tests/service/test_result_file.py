"""A result on its way to the disk and back."""

import numpy as np
import pytest

from foldwise.jobs import documents


@pytest.mark.parametrize("whole_up_to", [8, 100, 500, 10**6])
def test_an_array_that_is_written_in_slices_reads_back_whole(whole_up_to, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_WHOLE_UP_TO", whole_up_to)
    cube = np.random.default_rng(0).standard_normal((7, 5, 4))
    with (tmp_path / "result").open("wb") as file:
        documents.write_result(file, {"ncomp": 7, "reg": cube, "method": "sim"}, structured=True)
    with documents.StoredResult(tmp_path / "result") as result:
        assert result.parse() == {"ncomp": 7, "reg": cube.tolist(), "method": "sim"}
        assert b"".join(result.chunks(result.pieces())) == b"".join(result.chunks(result.pieces(result.spans)))
