"""NumPy's .npy, and MATLAB's .mat with plain matrices or Eigenvector DataSet objects."""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.spec.datasets import ReadOptions
from foldwise.spec.errors import InputError, Notice
from foldwise.tables.cells import cell_text
from foldwise.tables.content import Content
from foldwise.tables.roles import with_roles
from foldwise.tables.table import Column, Table, check_size

Array = NDArray[Any]
_AXIS_VARIABLE = re.compile(r"wave|axis|lambda|^(wl|wn|nm)$", re.IGNORECASE)


def read_npy(content: Content, options: ReadOptions, max_cells: int) -> Table:
    with content.open() as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)
        check_size(math.prod(shape), 1, max_cells)
        if dtype.hasobject or not dtype.itemsize or math.prod(shape) * dtype.itemsize > len(content.data):
            raise InputError("unreadable_file", "It is cut short, or holds Python objects. Save an array of numbers.")
        file.seek(0)
        return _table(None, np.load(file, allow_pickle=False), options)


def read_matlab(data: bytes, options: ReadOptions, max_cells: int) -> dict[str, Table | InputError]:
    from scipy.io import loadmat, whosmat  # slow to import, and needed for this format alone

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("unreadable_file", "It is a MATLAB v7.3 file. Save it again with save(name, '-v7').")
    file: Any = io.BytesIO(data)  # SciPy's stubs admit only paths
    sizes: list[int] = [math.prod(shape) for _, shape, _ in whosmat(file)]
    check_size(sum(sizes), 1, max_cells)
    variables = dict(_flatten({name: value for name, value in loadmat(file).items() if name[:2] != "__"}))
    tables: dict[str, Table | InputError] = {}
    cells = 0
    for name, value in variables.items():
        cells += _matrix_of(value).size
        check_size(cells, 1, max_cells)
        try:
            if _is_dataset(value):
                tables[name] = _dataset(name, value[0, 0])
            else:
                tables[name] = _with_names(_table(name, value, options), variables)
        except InputError as error:
            tables[name] = error
    return tables


def _flatten(variables: dict[str, Any]) -> Iterator[tuple[str, Array]]:
    """A struct's fields count as variables. A cell array of text becomes a vector of text."""
    for name, value in variables.items():
        array = np.asanyarray(value)
        if array.dtype.names and array.shape == (1, 1) and not _is_dataset(array):
            yield from _flatten({f"{name}.{field}": array[0, 0][field] for field in array.dtype.names})
        elif array.dtype == object and all(np.asarray(cell).dtype.kind == "U" for cell in array.flat):
            yield name, np.array(["".join(cell) for cell in array.flat], dtype=str)
        else:
            yield name, array


def _is_dataset(value: Array) -> bool:
    return value.shape == (1, 1) and {"data", "label", "axisscale", "include"} <= set(value.dtype.names or ())


def _matrix_of(value: Array) -> Array:
    return np.asarray(value[0, 0]["data"]) if _is_dataset(value) else value


def _table(name: str | None, array: Array, options: ReadOptions) -> Table:
    if array.dtype.kind not in "fiubU" or array.ndim > 2 or array.size < 2:
        raise InputError("unreadable_file", "It is not a matrix of real numbers, nor a list of names.")
    array = array.T if options.transpose else array
    array = array.reshape(-1, 1) if array.ndim == 1 else array
    check_size(1, array.shape[1], array.size)
    rows = list(range(1, len(array) + 1))
    if array.dtype.kind in "bU":
        texts = [{row: text for row, cell in enumerate(cells) if (text := cell_text(cell))} for cells in array.T]
        columns = [Column("", index + 1, cells, "text") for index, cells in enumerate(texts)]
        return Table(name, columns, np.full(array.shape, np.nan), rows, options)
    columns = [Column("", index + 1) for index in range(array.shape[1])]
    return with_roles(Table(name, columns, array.astype(float), rows, options))


def _with_names(table: Table, variables: dict[str, Array]) -> Table:
    """A plain matrix takes its axis, or its columns' names, from the one variable that fits."""
    height, width = table.values.shape
    vectors = {
        name: value.ravel() for name, value in variables.items() if value.size == width == max(value.shape or [0])
    }
    axes = [name for name, value in vectors.items() if value.dtype.kind in "fiu" and _AXIS_VARIABLE.search(name)]
    names = [name for name, value in vectors.items() if value.dtype.kind == "U" and len(set(value)) == width]
    fitting = axes or names
    if len(fitting) != 1 or 1 in (height, width) or height == width:
        return table
    notice = Notice(code="names_taken", message=f"The columns of {table.name} are named by {fitting[0]}.")
    return replace(_named(table, vectors[fitting[0]]), warnings=[notice])


def _named(table: Table, names: Array) -> Table:
    headings = [cell_text(name) for name in names.tolist()]
    columns = [replace(column, heading=heading) for column, heading in zip(table.columns, headings, strict=True)]
    return with_roles(replace(table, columns=columns))


def _dataset(name: str, fields: Any) -> Table:
    def first_set(field: str, mode: int) -> Array:
        cells = fields[field] if field in fields.dtype.names else []  # mode × (values, title) × set
        return np.asarray(cells[mode].flat[0] if mode < len(cells) else []).ravel()

    table = _table(name, fields["data"], ReadOptions())
    height, width = table.values.shape
    for names in (first_set("axisscale", 1), first_set("label", 1)):
        # An axis of 1, 2, 3 says less than labels do.
        if len(names) == width and not np.array_equal(names, np.arange(width) + 1):
            table = _named(table, names)
            break
    kept = [int(position) - 1 for position in first_set("include", 1)]
    columns, values = [table.columns[index] for index in kept], table.values[:, kept]
    for heading, labels in (("sample", first_set("label", 0)), ("class", first_set("class", 0))):
        if len(labels) == height:
            texts = {row: text for row, label in enumerate(labels.tolist()) if (text := cell_text(label))}
            columns.append(Column(heading, width + len(columns) - len(kept) + 1, texts, "text"))
            values = np.column_stack([values, np.full(height, np.nan)])
    excluded = sorted(set(range(height)) - {int(number) - 1 for number in first_set("include", 0)})
    message = f"The DataSet {name} excludes {len(excluded)} of its rows and {width - len(kept)} of its columns."
    warnings = [Notice(code="excluded_in_file", message=message)] if excluded or len(kept) < width else []
    return replace(table, columns=columns, values=values, excluded=excluded, warnings=warnings)
