"""Short cuts for reading a file that a test has made."""

import io

import numpy as np
import openpyxl
import pytest
import scipy.io

from foldwise.spec.datasets import Choice, ReadOptions
from foldwise.spec.errors import InputError
from foldwise.spec.request import parse_request
from foldwise.tables.files import read_file, read_packed
from foldwise.tables.selection import Source, select


def book(content, name="data.csv", **options):
    data = content.encode() if isinstance(content, str) else content
    if data.startswith((b"PK", b"MATLAB")):  # Spares each test the start of a process.
        return read_packed(data, name, ReadOptions(**options), 10**6)
    return read_file(data, name, ReadOptions(**options))


def take(content, x=None, request=None, options=None, **columns):
    """x, and the roles given as keywords, from one file."""
    read = book(content, **options or {})
    sources = {field: Source(read, Choice(columns=names)) for field, names in {"x": x, **columns}.items()}
    return select(sources, parse_request(request or {}))


def pair(x_content, y_content, **choice):
    x, y = book(x_content, "spectra.csv"), book(y_content, "lab.csv")
    return select({"x": Source(x, Choice()), "y": Source(y, Choice(**choice))})


def refusal(function, *arguments, **keywords):
    with pytest.raises(InputError) as caught:
        function(*arguments, **keywords)
    return caught.value


def warned(selection):
    return {notice["code"]: notice["message"] for notice in selection.reading["warnings"]}


def xlsx(**sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def mat(**variables):
    file = io.BytesIO()
    scipy.io.savemat(file, variables, do_compression=True)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()
