"""CSV as people save it gives the same numbers as a clean file, or a message that names the cause."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from foldwise.spec.errors import InputError
from foldwise.spec.limits import JobLimits
from foldwise.tables.files import read_file
from tests.reference_data import EXAMPLES, dataset
from tests.tables.reading import refusal, take, warned

HEADER = "id,fat,850,852,854\n"
BODY = "007,22.5,0.61,-0.5,1234.5\n010,40.1,0.83,0.25,2.125\n011,8.4,0.58,0.75,3\n"
CLEAN = HEADER + BODY
X = [[0.61, -0.5, 1234.5], [0.83, 0.25, 2.125], [0.58, 0.75, 3]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "  "),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.split()),
    "one typed decimal comma": CLEAN.replace("40.1", '"40,1"'),
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "padding": CLEAN.replace(",", " , "),
    "names in another case": CLEAN.replace("id,fat", " ID ,FAT "),
    "a unit in the name": CLEAN.replace("fat", "Fat (%)"),
    "units on the axis": "id,fat,850 nm,852 nm,854 nm\n" + BODY,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "a title": "Meat, second batch\n\n" + CLEAN,
    "a title over two lines": '"Meat\n2024",,,,\n,,,,\n' + CLEAN,
    "export details": "Instrument,NIR 5000\nScans,32\nDate,2024-01-02\n" + CLEAN,
    "a sep line": "sep=;\n" + GERMAN,
    "units": HEADER + ",%,AU,AU,AU\n" + BODY,
    "unusual units": HEADER + ",g/100 g dry,-,-,Kubelka\n" + BODY,
    "a header as NumPy writes it": "# " + CLEAN,
    "the same, with spaces": "# " + CLEAN.replace(",", " "),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "closing separators": CLEAN.replace("\n", ",\n"),
    "closing separators in the data only": HEADER + BODY.replace("\n", ",\n"),
    "a total": CLEAN + "Total,71,2.02,0.5,1239.625\n",
    "statistics": CLEAN + "\nMean,23.7,0.67,0.17,413.2\nSD,15.9,0.14,0.63,711.3\n",
    "a note": CLEAN + "\nMeasured by the night shift\n",
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_reads_alike(content):
    chosen = take(content, y="fat")
    assert chosen.x.tolist() == X
    assert chosen.y.tolist() == [[22.5], [40.1], [8.4]]
    assert chosen.request.samples == ["007", "010", "011"]
    assert chosen.request.variables == [850, 852, 854]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *[("cp1252", name) for name in ("Größe", "Matière sèche", "año", "blå", "µg/L", "°Brix", "Fett \u2013 €")],
        ("utf-8", "Влажность"),
        ("utf-8", "水分 \U0001f9ea"),
        ("utf-16", "Tłuszcz"),
    ],
)
def test_names_survive_the_encoding(encoding, name):
    assert take(CLEAN.replace("fat", name).encode(encoding), y=name).request.responses == [name]


def test_another_code_page_can_be_named():
    content = CLEAN.replace("fat", "Tłuszcz").encode("cp1250")
    assert "set `encoding`" in refusal(take, content, y="Tłuszcz").message
    assert take(content, y="Tłuszcz", options={"encoding": "windows-1250"}).y[0, 0] == 22.5


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_a_cyrillic_number_sign_is_no_wavelength(encoding):
    content = "№;Белок;850;852\n1;11,5;0,25;0,5\n2;12,5;0,75;1,5\n3;9,5;0,5;0,25\n".encode(encoding)
    assert take(content, y="#2").x.tolist() == [[0.25, 0.5], [0.75, 1.5], [0.5, 0.25]]


def test_a_large_file_keeps_every_digit_and_names_a_late_fault():
    values = np.random.default_rng(0).normal(size=(3000, 100)) * 1e-5
    rows = [",".join([f"{row:05}", *map(repr, numbers)]) for row, numbers in enumerate(values.tolist())]
    content = "\n".join([",".join(["id", *map(str, range(400, 500))]), "", *rows[:2000], "", *rows[2000:]])
    chosen = take(content)
    assert np.array_equal(chosen.x, values)
    assert chosen.request.samples[2500] == "02500"
    assert "row 3004 (sample 'x'), column '400' is '<1'" in refusal(take, f"{content}\nx,<1{',1' * 99}").message
    for row in (1500, 2990):
        broken = content.replace(f"\n{row:05},", f'\n"{row:05},')
        assert f"quote in row {row + 3 + (row >= 2000)}." in refusal(take, broken).message
    assert "Row 3004 has 102 fields" in refusal(take, f"{content}\nx{',1' * 101}").message


@pytest.mark.parametrize(
    "cell", ["<0.1", "n/a", "NaN", "inf", "#DIV/0!", "pending", "12%", "1,500", "1e999", "TRUE", ""]
)
@pytest.mark.parametrize(("old", "field", "column"), [("22.5", "y", "fat"), ("0.61", "x", "850")])
def test_a_cell_that_is_no_number_is_named(cell, old, field, column):
    error = refusal(take, "Meat\n\n" + CLEAN.replace(old, f'"{cell}"'), y="fat")
    assert (error.code, error.field, error.row, error.column) == ("invalid_cell", field, 0, 0)
    assert f"data.csv, row 4 (sample '007'), column '{column}' is " in error.message


def test_a_blank_y_needs_per_response_or_code_0():
    content = CLEAN.replace("40.1", "")
    assert "`per_response`" in refusal(take, content, y="fat").message
    for request in ({"options": {"per_response": True}}, {"cvi": [1, 0, 2]}):
        assert np.array_equal(take(content, y="fat", request=request).y[:, 0], [22.5, np.nan, 8.4], equal_nan=True)
    below_limit = CLEAN.replace("40.1", "<0.1")
    assert "'<0.1'" in refusal(take, below_limit, y="fat", request={"options": {"per_response": True}}).message


def test_a_column_of_mostly_censored_values_is_neither_dropped_nor_classes():
    content = "a,b,c\n<0.1,2.5,1.5\n<0.1,3.5,2.5\n0.3,1.5,4.5\n"
    assert [refusal(take, content, y=name).field for name in "ac"] == ["y", "x"]


def test_a_mark_that_could_mean_either_asks_for_decimal():
    content = "income;age\n45.000;48\n950;33\n31.500;40\n"
    assert refusal(take, content).field == "decimal"
    assert take(content, options={"decimal": ","}).x[:, 0].tolist() == [45000, 950, 31500]
    assert take(content, options={"decimal": "."}).x[:, 0].tolist() == [45, 950, 31.5]


@pytest.mark.parametrize("content", ["a;b\n22,500;2,617\n40,100;2,834\n", "a\tb\n22.500\t2.617\n40.100\t2.834\n"])
def test_three_places_throughout_are_decimals(content):
    assert take(content).x.tolist() == [[22.5, 2.617], [40.1, 2.834]]


def test_wavelengths_in_a_row_below_the_names():
    chosen = take("fat,v1,v2,v3\n,850,852,854\n1.5,0.1,0.2,0.3\n2.5,0.4,0.5,0.7\n", y="fat")
    assert (chosen.x.shape, chosen.request.variables) == ((2, 3), [850, 852, 854])


def test_a_typed_decimal_comma_among_points_is_not_thousands():
    error = refusal(take, "fat;850;852\n4,235;0.5;0.25\n6,021;0.75;0.5\n", y="fat")
    assert "'4,235'" in error.message
    assert "`decimal`" in error.message


def test_one_column_of_decimal_commas():
    assert take("Extract\n4,23\n6\n7,5\n").x.tolist() == [[4.23], [6], [7.5]]
    assert refusal(take, "4,23\n6,02\n").field == "delimiter"


@pytest.mark.parametrize("content", ["a,b,c\n1,5,2,5,3,5\n4,5,5,5,6,5\n", CLEAN.replace("40.1", "40,1")])
def test_unquoted_decimal_commas_among_commas_are_refused(content):
    assert refusal(take, content).code == "ragged_rows"


def test_no_header_keeps_the_first_row_even_of_smooth_spectra():
    x = dataset("tecator").x[:30, :40]
    chosen = take("\n".join(",".join(map(str, row)) for row in x), y="#1")
    assert np.array_equal(np.column_stack([chosen.y, chosen.x]), x)
    assert chosen.request.variables is None
    assert "no_header" in warned(chosen)


@pytest.mark.parametrize(
    ("axis", "scale"),
    [(np.arange(400, 460, 2), 1), (np.arange(400, 460, 2), 1000), (np.arange(30), 1), ([1450.5, 1680.2, 1940.1], 1)],
)
def test_a_header_of_numbers_alone_is_not_a_sample(axis, scale):
    x = np.round(np.random.default_rng(0).random((6, len(axis))) * scale, 4 if scale == 1 else 0)
    chosen = take("\n".join(",".join(map(str, row)) for row in [axis, *x]))
    assert np.array_equal(chosen.x, x)
    assert chosen.request.variables == list(axis)


def test_a_header_of_numbers_is_found_above_rising_spectra_and_their_total():
    x, axis = dataset("tecator").x[:6, :30] * 300, np.round(810.548 + 3.86 * np.arange(30), 3)
    content = "\n".join(";".join(map(str, row)) for row in [axis, *x, x.sum(axis=0)]).replace(".", ",")
    assert np.array_equal(take(content).x, x)
    assert take(content).request.variables == axis.tolist()


def test_header_settles_the_row():
    assert take("1,2,3\n4,5.5,7\n2,1.5,8\n", options={"header": 1}).request.variables == [1, 2, 3]
    assert len(take("850,852,854\n0.1,0.2,0.3\n", options={"header": 0}).x) == 2


def test_row_names_as_r_writes_them():
    chosen = take('"fat" "a" "b"\n"1" 2.5 0.5 7.5\n"2" 3.5 0.25 8.5\n', y="fat")
    assert (chosen.y.tolist(), chosen.x.tolist()) == ([[2.5], [3.5]], [[0.5, 7.5], [0.25, 8.5]])


def test_a_total_without_a_label_is_left_out_and_reported():
    x = dataset("tecator").x[:8, :4]
    chosen = take("a,b,c,d\n" + "\n".join(",".join(map(str, row)) for row in [*x, x.sum(axis=0)]))
    assert np.array_equal(chosen.x, x)
    assert "after row 9" in warned(chosen)["rows_left_out"]


STATISTICS = {"Media": np.mean, "Suma": np.sum, "Desv.": partial(np.std, ddof=1), "Mín": np.min, "Mediana": np.median}


@pytest.mark.parametrize("labels", [["Media"], ["Media", "Desv."], ["Mín", "Mediana", "Media", "Suma"]], ids=str)
@pytest.mark.parametrize("places", [3, 6])
def test_statistics_in_any_language_are_known_by_their_values(labels, places):
    x = dataset("tecator").x[:30, ::20]
    rows = {f"m{row}": values for row, values in enumerate(x)}
    rows |= {label: STATISTICS[label](x, axis=0).round(places) for label in labels}
    chosen = take("muestra,a,b,c,d,e\n" + "\n".join(",".join(map(str, [name, *row])) for name, row in rows.items()))
    assert np.array_equal(chosen.x, x)
    assert labels[0] in warned(chosen)["rows_left_out"]


def test_no_real_last_row_is_taken_for_a_statistic():
    x = dataset("tecator").x[:, :3]
    lines = ["a,b,c", *(",".join(map(str, row)) for row in x)]
    assert [len(take("\n".join(lines[: count + 1])).x) for count in range(2, 216)] == list(range(2, 216))
    design = [*product([100.25, 200.75], repeat=3), (150.5, 150.5, 150.5)]
    assert len(take("a,b,c\n" + "\n".join(",".join(map(str, row)) for row in design)).x) == 9


@pytest.mark.parametrize("ids", [["007", "7", "0012"], ["a 1", "b", "C-3"], [" a", "b ", "é"], ["a", "12", "b\nc"]])
def test_ids_stay_as_written_but_for_padding(ids):
    content = "id,a,b\n" + "".join(f'"{name}",1.5,{row}.25\n' for row, name in enumerate(ids))
    assert take(content).request.samples == [name.strip() for name in ids]


def test_a_sample_called_max_and_a_grade_called_average_stay():
    assert len(take("name,a,b\nAnn,1.5,2\nBob,2.5,7\nMax,3.5,1\n").x) == 3
    assert len(take("grade,a,b\naverage,1.5,2\ngood,2.5,7\naverage,3.5,1\n", y="grade").x) == 3


def test_samples_in_columns_ask_for_transpose():
    content = "Wavelength,A,B\n850,0.5,0.75\n852,0.25,0.5\n854,0.125,1.5\n"
    assert refusal(take, content).field == "transpose"
    chosen = take(content, options={"transpose": True})
    assert (chosen.request.samples, chosen.x[1].tolist()) == (["A", "B"], [0.75, 0.5, 1.5])


@pytest.mark.parametrize(
    "content", ["", "\n\n", HEADER, CLEAN + '"unclosed,1', b"\x1f\x8b\x08", b"\x93NUMPY\x01\x00junk"]
)
def test_what_is_no_table_is_refused(content):
    assert refusal(take, content).code in ("empty_file", "unreadable_file")


def test_the_limit_on_cells_holds():
    error = refusal(read_file, (EXAMPLES / "tecator.csv").read_bytes(), "t.csv", limits=JobLimits(max_cells=1000))
    assert (error.code, error.limit) == ("limit_exceeded", 1000)


def test_damaged_text_is_read_or_refused_but_never_crashes():
    random, outcomes = np.random.default_rng(0), set()
    pieces = [*'",;\t\n\r .-e0\0', "\ufeff", "é", "9" * 400, "1e308", "Total", "TRUE", ""]
    for _ in range(400):
        characters = list(random.choice([CLEAN, GERMAN, BODY])[: random.integers(1, 130)])
        for place in random.integers(len(characters), size=random.integers(6)):
            characters[place] = pieces[random.integers(len(pieces))]
        try:
            outcomes.add(bool(np.isfinite(take("".join(characters)).x).all()))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
