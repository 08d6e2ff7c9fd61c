"""Which columns are taken as what, and how two tables are paired."""

import re

import numpy as np
import pandas as pd
import pytest

import foldwise
from tests.reference_data import dataset
from tests.tables.reading import npy, pair, refusal, take, warned

MEASURED = {
    "density": [0.5, 0.25, 0.75, 1.5, 0.125, 2.5, 1.25, 3.5],
    "height": [198, 184, 183, 182, 180, 183, 180, 170],
}
SPECTRA = (
    "sample,lot,fat,water,850,852,854,856\n007,A,1.5,9,.1,.2,.3,.4\n7,B,2.5,8,.5,.6,.7,.8\n9,A,3.5,6,.9,1,1.1,1.2\n"
)
REPLICATES = "id,850,852\nb,.1,.2\na,.3,.4\nb,.5,.6\n"


def csv(columns):
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Year", [19, 21, 20, 19, 22, 21, 20, 19]),
        ("harvest", [2019, 2021, 2020, 2019, 2022, 2021, 2020, 2019]),
        ("n", range(1, 9)),
        ("LabNo.", [517, 203, 988, 140, 733, 291, 356, 402]),
        ("vial", ["03", "17", "02", "45", "08", "11", "29", "30"]),
    ],
)
def test_a_label_is_no_predictor_unless_chosen_and_the_result_says_so(heading, values):
    content = csv(MEASURED | {heading: values})
    chosen = take(content)
    assert chosen.request.variables == ["density", "height"]
    assert heading in warned(chosen)["columns_left_out"]
    assert take(content, x=[heading]).x[:, 0].tolist() == [float(value) for value in values]


@pytest.mark.parametrize("heading", ["", "Unnamed: 0", "Sample ID", "tube"])
def test_a_first_column_of_serial_numbers_names_the_samples(heading):
    chosen = take(csv({heading: [3, 5, 8, 13, 21, 34, 55, 89]} | MEASURED))
    assert (chosen.request.variables, chosen.request.samples[:2]) == (["density", "height"], ["3", "5"])


def test_a_predictor_that_may_be_an_id_is_pointed_out():
    chosen = take(csv({"tablet": [517, 203, 988, 140, 733, 291, 356, 402]} | MEASURED))
    assert "'tablet'" in warned(chosen)["possible_labels"]


@pytest.mark.parametrize("values", [range(1, 9), [2019, 2021, 2020, 2019, 2022, 2021, 2020, 2019]])
def test_row_numbers_and_years_without_a_heading_are_noticed_in_any_column(values):
    content = csv(
        {"sample": list("abcdefgh"), "density": MEASURED["density"], "": values, "height": MEASURED["height"]}
    )
    headed, bare = take(content), take(content.partition("\n")[2])
    assert headed.request.variables == ["density", "height"]
    assert "'#3'" in warned(headed)["columns_left_out"]
    assert "'#3'" in warned(bare)["possible_labels"]


@pytest.mark.parametrize("ids", [[5001, 5001, 5002, 5002, 5003, 5003, 5004, 5004], [71, 71, 9, 9, 9, 30, 30, 30]])
def test_the_ids_of_replicates_are_noticed(ids):
    assert "'vial'" in warned(take(csv(MEASURED | {"vial": ids})))["possible_labels"]
    chosen = take(csv(MEASURED | {"Probennummer": ids}))
    assert (chosen.request.variables, list(warned(chosen))) == (["density", "height"], ["repeated_samples"])


def test_whole_measurements_draw_no_warning():
    assert not warned(take(csv(MEASURED | {"sex": [0, 0, 0, 0, 1, 1, 1, 1], "dose": [1, 2, 3, 1, 2, 3, 1, 2]})))
    assert not warned(take(npy(np.random.default_rng(0).integers(3000, 4000, (60, 200)))))


def test_a_measurement_that_is_mostly_words_is_not_dropped_unnoticed():
    chosen = take(csv(MEASURED | {"lead": [*["BDL"] * 6, 0.5, 0.25], "grade": list("abababab")}))
    assert re.findall("'(.*?)'", warned(chosen)["columns_left_out"]) == ["lead"]


@pytest.mark.parametrize("heading", ["sample", "Unnamed: 0", "index"])
def test_ids_that_are_left_in_a_data_frame_draw_a_warning(heading):
    frame = pd.DataFrame(MEASURED | {heading: range(8), "Refractive index": MEASURED["height"][::-1]})
    warnings = {each.code: each.message for each in foldwise.crossval(frame, np.arange(8) ** 2, cvi="loo").warnings}
    assert re.findall("'(.*?)'", warnings["possible_labels"]) == [heading]


def test_a_measurement_may_have_a_name_like_a_label():
    names = ["Refractive index", "Acid number", "Sample weight", "NO"]
    assert take(csv(dict.fromkeys(names, MEASURED["density"]))).request.variables == names


def test_wavelengths_are_x_and_the_rest_is_accounted_for():
    chosen = take(SPECTRA, y="fat", groups="LOT")
    assert chosen.request.variables == [850, 852, 854, 856]
    assert (chosen.request.groups, chosen.request.samples) == (["A", "B", "A"], ["007", "7", "9"])
    assert (chosen.reading["y"]["names"], chosen.reading["unused"]) == (["fat"], ["water"])


@pytest.mark.parametrize(("column", "spoilt"), [(0, "85O"), (0, "850 nm"), (99, "l048"), (99, "last"), (None, None)])
def test_a_spoilt_heading_at_either_end_of_the_axis_is_reported(column, spoilt):
    x, y, *_ = dataset("tecator")
    headings = [spoilt if at == column else str(850 + 2 * at) for at in range(100)]
    spectra = dict(zip(headings, x[:20].T, strict=True))
    chosen = take(csv({"fat": y[:20, 1], "water": y[:20, 0], **spectra, "protein": y[:20, 2]}), y="fat")
    assert re.findall("'(.*?)'", warned(chosen).get("columns_left_out", "")) == ([spoilt] if spoilt else [])


def test_a_gap_in_the_axis_is_reported():
    assert "'#7'" in warned(take(SPECTRA.replace("854", ""), y="fat"))["columns_left_out"]


@pytest.mark.parametrize("pattern", ["X{}", "nm_{}", "{}nm", "{} cm-1"])
def test_an_axis_may_have_a_prefix_or_a_unit(pattern):
    content = csv(
        {"temperature": MEASURED["height"]} | {pattern.format(n): MEASURED["density"] for n in range(850, 855)}
    )
    assert take(content).request.variables == [850, 851, 852, 853, 854]


def test_an_axis_may_have_a_separator_of_thousands():
    content = 'fat,996,998,"1,000","1,002","1,004"\n1.5,.1,.2,.3,.4,.5\n'
    assert take(content).request.variables == [996, 998, 1000, 1002, 1004]
    mixed = "fat;908,1;914,3;920.489;926,7\n1,5;0,1;0,2;0,3;0,4\n"
    assert take(mixed).request.variables == [908.1, 914.3, 920.489, 926.7]


@pytest.mark.parametrize(
    ("columns", "variables"),
    [
        ("851:855", [852, 854]),
        ("855-851", [852, 854]),
        ([[851, 855], 850.0], [852, 854, 850]),
        ("fat:water", ["fat", "water"]),
        ("water, 850", ["water", "850"]),
        (["#5", "850"], [850]),
    ],
)
def test_columns_are_chosen_by_name_position_or_range(columns, variables):
    assert take(SPECTRA, x=columns).request.variables == variables


def test_a_choice_that_is_not_plain_lists_the_candidates():
    assert "'fat', 'water'" in refusal(take, SPECTRA, y=None).message
    assert "'fat', 'water'" in refusal(take, SPECTRA, y="protein").message
    assert "from 850 to 856" in refusal(take, SPECTRA, x="1000:2000").message
    assert "'#3', '#4'" in refusal(take, SPECTRA.replace("water", "fat"), y="fat").message
    assert refusal(take, SPECTRA, x="fat:856", y="fat").code == "column_used_twice"


def test_text_in_y_is_classes_and_a_stray_spelling_is_named():
    content = "kind,ok,850,852\nArabica,TRUE,.1,.2\nRobusta,FALSE,.3,.4\nArabica ,true,.5,.6\n"
    assert take(content, y="kind").y.tolist() == ["Arabica", "Robusta", "Arabica"]
    assert take(content.replace("true", "TRUE"), y="ok").y.tolist() == [[True], [False], [True]]
    assert (
        "'arabica'. Other rows have 'Arabica'"
        in refusal(take, content.replace("Arabica ", "arabica"), y="kind").message
    )
    assert "is blank" in refusal(take, content.replace("Arabica ", ""), groups="kind").message


def test_repeated_ids_point_to_groups():
    assert "'b'" in warned(take(REPLICATES))["repeated_samples"]
    assert not warned(take(REPLICATES, groups="id"))


def test_two_tables_are_matched_by_id():
    chosen = pair(SPECTRA, "Sample ID;Protein\n9;3,5\n7;2,5\n007;1,5\n12;4,5\n")
    assert chosen.y.tolist() == [[1.5], [2.5], [3.5]]
    assert chosen.reading["y"]["matched_by"] == "id"
    assert "'12'" in warned(chosen)["samples_left_out"]
    assert pair(REPLICATES, "id,kind\na,lean\nb,fat\n").y.tolist() == ["fat", "lean", "fat"]


@pytest.mark.parametrize(
    ("spectra", "lab"),
    [
        ("tube,850,852\na,.1,.2\nb,.3,.4\n", "fat,Tube\n2.5,b\n1.5,a\n"),
        ("tube,850,852\n11,.1,.2\n7,.3,.4\n", "tube,fat\n7,2.5\n11,1.5\n"),
        (",tube,850,852\n0,a,.1,.2\n1,b,.3,.4\n", ",tube,fat\n0,b,2.5\n1,a,1.5\n"),
    ],
)
def test_a_label_that_both_tables_have_outranks_the_order_of_rows(spectra, lab):
    assert pair(spectra, lab).y.tolist() == [[1.5], [2.5]]


def test_a_mismatch_is_named_and_order_settles_it():
    lab = "id,fat\n007,1.5\n8,2.5\n9,3.5\n"
    assert "lab.csv has no sample '7'; spectra.csv has no '8'" in refusal(pair, SPECTRA, lab).message
    assert pair(SPECTRA, lab, match="order").y.tolist() == [[1.5], [2.5], [3.5]]
    assert "more than one row for sample 'a'" in refusal(pair, REPLICATES, "id,fat\na,1.5\nb,2.5\na,3.5\n").message


def test_without_ids_rows_pair_in_order():
    chosen = pair(SPECTRA, "fat\n1.5\n2.5\n3.5\n")
    assert np.array_equal(chosen.y[:, 0], [1.5, 2.5, 3.5])
    assert "matched_by_order" in warned(chosen)
    assert "has 3 rows and lab.csv has 2" in refusal(pair, SPECTRA, "fat\n1.5\n2.5\n").message
    assert pair(SPECTRA, "fat,vial\n3.5,9\n2.5,7\n1.5,007\n", id="vial").y[:, 0].tolist() == [1.5, 2.5, 3.5]


def test_ids_under_any_heading_are_found_by_their_values():
    spectra, lab = "850,852,{}\n0.5,0.25,A1\n0.75,1.5,A2\n0.1,2.5,A3\n", "fat,{}\n3.5,A3\n1.5,A1\n2.5,A2\n"
    for ours, theirs in (("sample", "LIMS"), ("vial", "sample")):
        assert pair(spectra.format(ours), lab.format(theirs)).y[:, 0].tolist() == [1.5, 2.5, 3.5]


def test_an_order_of_runs_is_not_taken_for_ids():
    chosen = pair("id,850,852\n1,0.5,0.25\n2,0.75,1.5\n3,0.1,2.5\n", "fat,run\n1.5,3\n2.5,1\n3.5,2\n")
    assert chosen.y[:, 0].tolist() == [1.5, 2.5, 3.5]
    assert "matched_by_order" in warned(chosen)


@pytest.mark.parametrize("heading", ["Fat (%):", "Fat\uff08%\uff09"])
def test_a_unit_is_passed_over_however_it_is_typed(heading):
    assert take(f"{heading},850,852\n1.5,0.5,0.25\n2.5,0.75,1.5\n", y="fat").y[:, 0].tolist() == [1.5, 2.5]
