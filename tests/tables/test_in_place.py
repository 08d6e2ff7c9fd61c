"""A large file is parsed where it lies. That must give what its bytes give."""

import os
from threading import Thread

import numpy as np
import pytest

from foldwise.spec.errors import InputError
from foldwise.tables import content, text
from foldwise.tables.files import read_file
from tests.tables.reading import npy, refusal, xlsx
from tests.tables.test_text import BODY, CLEAN, FORMS, GERMAN, X

QUOTED = '"id","fat","850","852","854"\n' + BODY
TITLES = [',"a,",b', 'a, "b,"', '5" cell', '"a ""b"""', '"a"b"', "title\rdate", " "]
FILES = {
    **FORMS,
    **{f"the title {title!r}": f"{title}\n{CLEAN}" for title in TITLES},
    "a lone CR above a blank cell": CLEAN.replace("\n007", "\r"),
    "a short first row": CLEAN.replace(",1234.5", ""),
    "a bom and quotes": QUOTED.encode("utf-8-sig"),
    "a bom and no header": BODY.encode("utf-8-sig"),
    "a bom and a blank row": ("\n" + CLEAN).encode("utf-8-sig"),
    "npy": npy(np.array(X)),
    "xlsx": xlsx(Data=X),
}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "MAPPED_FROM_BYTES", 1)

    def save(data, name="data.csv"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


def outcome(source):
    try:
        (table,) = read_file(source, "data").tables
    except InputError as error:
        return error.message
    return table.columns, table.values.tobytes(), table.rows, table.warnings, table.read_as


@pytest.mark.parametrize("form", FILES.values(), ids=FILES)
def test_a_path_reads_as_its_bytes_do(form, saved):
    data = form.encode() if isinstance(form, str) else form
    assert outcome(saved(data)) == outcome(data)


@pytest.mark.parametrize("data", [CLEAN.encode(), QUOTED.encode("utf-8-sig"), FORMS["crlf"].encode()])
def test_usual_files_need_no_copy_whatever_they_are_called(data, saved, monkeypatch):
    monkeypatch.delattr(text, "_body_copy")
    assert read_file(saved(data, "data.zip"), "data").tables[0].values[:, 2:].tolist() == X


def test_so_does_damaged_text(saved):
    random = np.random.default_rng(0)
    pieces = [*'"",;\t\n\r  0\0', '""', ',"', "\ufeff", "é", ""]
    for _ in range(400):
        characters = list(random.choice([CLEAN, GERMAN, BODY, QUOTED, FORMS["spaces"], FORMS["export details"]]))
        for place in random.integers(50, size=random.integers(5)):
            characters[place] = pieces[random.integers(len(pieces))]
        data = "".join(characters).encode()
        assert outcome(saved(data)) == outcome(data), data


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Thread(target=pipe.write_text, args=[CLEAN]).start()
    assert read_file(pipe, "pipe").tables[0].values[:, 2:].tolist() == X


def test_rows_that_grow_too_long_are_named_though_pandas_splits_the_file(saved):
    header, row = ",".join(map(str, range(400, 500))), ",".join(["0.12345678"] * 100)
    path = saved("\n".join([header, *[row] * 6000, *["1," + row] * 6000]).encode())
    assert "Row 6002 has 101 fields" in refusal(read_file, path, "data").message
