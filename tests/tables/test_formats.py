"""Workbooks, MATLAB and NumPy files, and the stored form."""

import io
import zipfile

import numpy as np
import pytest
from scipy.io.matlab import MatlabObject

from foldwise.spec.datasets import Choice
from foldwise.spec.limits import JobLimits
from foldwise.tables.files import read_file
from foldwise.tables.selection import Source, select
from foldwise.tables.stored import load_book, write_book
from tests.reference_data import DATA
from tests.tables.reading import book, mat, npy, refusal, take, warned, xlsx

SHEET = [["id", "fat", 850, 852.5], ["007", 1.234, 0.5, 0.25], [8, 2.345, 0.75, 1.5], ["009", 3.456, 0.125, 2.5]]
X = np.random.default_rng(0).random((4, 6))


def from_tables(content, **tables):
    read = book(content)
    return select({field: Source(read, Choice(table=name)) for field, name in tables.items()})


def dataset_object(data, samples="", axis=(), rows=None, columns=None):
    def by_mode(first, second):
        cells = np.empty((2, 2), object)
        cells[0, 0], cells[1, 0], cells[0, 1], cells[1, 1] = np.array(first), np.array(second), "", ""
        return cells

    include = by_mode(rows or np.arange(len(data)) + 1, columns or np.arange(data.shape[1]) + 1)
    fields = {"data": data, "label": by_mode(samples, ""), "axisscale": by_mode([], axis), "include": include}
    record = np.empty((1, 1), [(name, object) for name in fields])
    record[0, 0] = tuple(fields.values())
    return MatlabObject(record, "dataset")


def test_a_sheet_among_notes_under_a_title():
    chosen = take(xlsx(Notes=[["Read me"], ["first"]], Data=[["Meat"], [], *([None, *row] for row in SHEET)]), y="fat")
    assert chosen.y[:, 0].tolist() == [1.234, 2.345, 3.456]
    assert (chosen.request.samples, chosen.request.variables) == (["007", "8", "009"], [850, 852.5])


def test_numbers_stored_as_text_do_not_change_the_real_ones():
    chosen = take(xlsx(Data=[*SHEET, ["010", "4,5", "0,25", 3]]), y="fat")
    assert chosen.y[:, 0].tolist() == [1.234, 2.345, 3.456, 4.5]


def test_an_error_cell_is_not_a_blank():
    content = xlsx(Data=[*SHEET, ["010", "#DIV/0!", 0.5, 3]])
    error = refusal(take, content, y="fat", request={"options": {"per_response": True}})
    assert "(Data), row 5 (sample '010'), column 'fat' is '#DIV/0!'" in error.message


def test_two_sheets_need_naming_and_are_matched_by_id():
    content = xlsx(Spectra=SHEET, Lab=[["Sample", "protein"], ["009", 3.5], ["007", 1.5], [8, 2.5]])
    assert "'Spectra', 'Lab'" in refusal(take, content).message
    assert from_tables(content, x="spectra", y="Lab").y[:, 0].tolist() == [1.5, 2.5, 3.5]


def test_an_unclear_sheet_neither_blocks_another_nor_yields_to_it():
    content = xlsx(Scans=[["nm", "A"], [850, 0.5], [852, 0.25], [854, 0.75]], Data=SHEET)
    assert "'Data', 'Scans'" in refusal(take, content).message
    assert "`transpose`" in refusal(from_tables, content, x="Scans").message
    assert from_tables(content, x="Data").x.shape == (3, 2)


def test_a_column_missing_beside_x_points_to_the_other_tables():
    read = book(xlsx(Spectra=SHEET, Lab=[["Sample", "protein"], ["007", 1.5], [8, 2.5]]))
    sources = {"x": Source(read, Choice(table="Spectra")), "y": Source(read, Choice(columns=["protein"]))}
    assert "set `table` for y to one of 'Lab'" in refusal(select, sources).message


def test_plain_matlab_variables():
    classes = np.array(["a", "b", "a", "b"], dtype=object)
    content = mat(s={"X": X}, y=np.array([1.5, 2.5, 0.5, 4.5]), kind=classes, wavelengths=np.arange(6) + 900, n=3)
    chosen = from_tables(content, x="s.X", y="y")
    assert np.array_equal(chosen.x, X)
    assert (chosen.y[:, 0].tolist(), chosen.request.variables[0]) == ([1.5, 2.5, 0.5, 4.5], 900)
    assert from_tables(content, x="s.X", y="kind").y.tolist() == ["a", "b", "a", "b"]
    assert "not a matrix" in refusal(from_tables, content, x="n").message


def test_a_row_vector_of_whole_numbers_is_y():
    assert from_tables(mat(X=X, y=np.array([2001, 2, 3, 4])), x="X", y="y").y[:, 0].tolist() == [2001, 2, 3, 4]


def test_a_dataset_object_keeps_its_labels_axis_and_exclusions():
    x = dataset_object(X, ["s1", "s2", "s3", "s4"], np.arange(6) + 900, rows=[1, 3, 4], columns=[2, 3, 6])
    y = dataset_object(np.array([[1.5], [np.nan], [3.5], [4.5]]), rows=[1, 2, 3])
    chosen = from_tables(mat(x=x, y=y), x="x", y="y")
    assert np.array_equal(chosen.x, X[np.ix_([0, 2], [1, 2, 5])])
    assert chosen.y[:, 0].tolist() == [1.5, 3.5]
    assert (chosen.request.samples, chosen.request.variables) == (["s1", "s3"], [901, 902, 905])
    assert "excluded_in_file" in warned(chosen)


def test_npy():
    assert np.array_equal(take(npy(np.asfortranarray(X))).x, X)
    for array in (X.astype(object), X.astype(complex), X.reshape(2, 2, 6)):
        assert refusal(take, npy(array)).code == "unreadable_file"
    assert refusal(take, npy(X).replace(b"(4, 6), }      ", b"(4000000, 6), }")).code == "unreadable_file"


def test_matlab_v73_says_how_to_save():
    assert "'-v7'" in refusal(take, b"MATLAB 7.3 MAT-file" + bytes(600)).message


def test_packed_files_obey_the_limit_once_unpacked():
    assert refusal(book, mat(X=np.zeros((2000, 1000)))).code == "limit_exceeded"
    file = io.BytesIO(xlsx(Data=SHEET))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/padding.xml", bytes(70 * 10**6))
    assert refusal(book, file.getvalue()).code == "limit_exceeded"


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (xlsx(Data=SHEET)[:2000], "unreadable_file"),
        (xlsx(Data=[*SHEET, *[[]] * 100_000, {"XFD": 1}]), "limit_exceeded"),
    ],
    ids=["cut short", "one far cell"],
)
def test_a_harmful_workbook_is_refused_and_the_process_lives(content, code):
    assert refusal(read_file, content, "book.xlsx", limits=JobLimits(max_memory_bytes=10**8)).code == code


def test_a_workbook_comes_back_whole_from_its_own_process():
    assert read_file(xlsx(Data=SHEET), "book.xlsx").tables[0].labels(0) == ["007", "8", "009"]


def test_the_stored_form_of_version_1_still_loads():
    rewritten = io.BytesIO()
    with (DATA / "dataset_v1.npz").open("rb") as file:
        write_book(rewritten, load_book(file))
    rewritten.seek(0)
    (table,) = load_book(rewritten).tables
    assert (table.labels(0), table.values[:, 1].tolist()) == (["007", "8", "009"], [1.234, 2.345, 3.456])
    assert [column.axis for column in table.columns] == [None, None, 850, 852.5]
