"""The flat tables."""

import csv
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from foldwise import crossval
from foldwise.spec.errors import InputError
from foldwise.tables.flat import table_csv
from tests.report.cases import AXIS, GAPS, KINDS, TWO_REGIONS, X, Y, result_of, stored

TABLES = ("errors", "press", "predictions", "coefficients")


def text(result, name):
    return "".join(table_csv(result, name))


def table(result, name):
    return pd.read_csv(io.StringIO(text(result, name)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_result_gives_the_same_tables(kind):
    names = {"pca": TABLES[:2], "lwr": TABLES[:3]}.get(kind, TABLES)
    assert [text(stored(result_of(kind)), name) for name in names] == [text(result_of(kind), name) for name in names]


def test_errors_are_labelled_and_lose_no_digit():
    result = result_of("per response")
    errors = table(result, "errors")
    assert len(errors) == 8
    for row in errors.itertuples():
        at = int(row.response[1:]) - 1, row.ncomp - 1
        assert (row.rmsecv, row.rmsec, row.q2) == (result.rmsecv[at], result.rmsec[at], result.statistics.q2[at])
    assert errors.ncomp[errors.suggested == 1].tolist() == result.selection.per_response.tolist()


def test_errors_of_classes_have_both_rates():
    result = result_of("classes")
    rates = table(result, "errors").query("response == 'middle'")[["false_positive", "false_negative"]]
    np.testing.assert_array_equal(rates.T, result.misclassed[result.classes.index("middle")])


def test_press_is_the_squared_residuals_of_the_subset_that_it_names():
    result = crossval(X, Y[:, :2], cvi=[2, 5, 9] * 10, ncomp=3)
    predictions = table(result, "predictions")
    predictions = predictions.assign(subset=result.cvi[0][predictions.row], square=predictions.residual**2)
    keys = ["response", "subset", "ncomp"]
    expected = predictions.groupby(keys).square.sum()
    pd.testing.assert_series_equal(table(result, "press").set_index(keys).press, expected, check_names=False)


def test_predictions_are_blank_for_rows_that_were_not_tested():
    result = result_of("test set")
    rows = table(result, "predictions").query("ncomp == 2")
    np.testing.assert_array_equal(rows.predicted, result.cvpred[:, 0, 1])
    np.testing.assert_array_equal(rows.residual, result.cvpred[:, 0, 1] - Y[:, 0])
    assert text(result, "predictions").splitlines()[1] == f"0,,y1,1,{Y[0, 0]},,"


@pytest.mark.parametrize(
    ("y", "method", "options"),
    [
        (Y, "pls", {"preprocessing": TWO_REGIONS}),
        (Y, "correlationpcr", {"preprocessing": {"x": [{"name": "derivative", "width": 5}]}}),
        (GAPS, "nip", {"per_response": True, "preprocessing": 2}),
        (Y, "mlr", {"preprocessing": TWO_REGIONS}),
        (Y, "cls", {}),
    ],
)
def test_the_raw_equation_at_each_size_has_the_error_rmsec(y, method, options):
    result = crossval(X, y, method, ncomp=3, variables=AXIS, jackknife=True, **options)
    equations = table(result, "coefficients").groupby(["response", "ncomp"])
    assert len(equations) == result.rmsec.size
    for (response, size), rows in equations:
        column = int(response[1:]) - 1
        errors = X @ rows.raw_coefficient.to_numpy() + rows.raw_intercept.iloc[0] - y[:, column]
        assert np.sqrt(np.nanmean(errors**2)) == pytest.approx(result.rmsec[column, size - 1], rel=1e-9)
        assert rows.variable.tolist() == AXIS
        np.testing.assert_array_equal(rows.p, result.jackknife.p[(size - 1) * y.shape[1] + column])


def test_a_chain_that_is_not_linear_has_no_raw_units():
    result = crossval(X, Y[:, 0], ncomp=2, preprocessing={"x": ["snv"]})
    rows = table(result, "coefficients").query("ncomp == 2")
    assert list(rows) == ["response", "ncomp", "column", "variable", "coefficient"]
    np.testing.assert_array_equal(rows.coefficient, result.model.coefficients[0])


def test_a_given_models_coefficients_do_not_get_the_tests_of_other_data():
    model = crossval(X[:15], Y[:15, 0], ncomp=2).model
    same = table(crossval(X[:15], Y[:15, 0], model, ncomp=3, jackknife=True), "coefficients")
    other = table(crossval(X[15:], Y[15:, 0], model, ncomp=3, jackknife=True), "coefficients")
    assert same.coefficient.equals(other.coefficient)
    assert same.se.notna().all()
    assert other.se.isna().all()


@pytest.mark.parametrize(("kind", "name"), [("pca", "predictions"), ("pca", "coefficients"), ("lwr", "coefficients")])
def test_a_table_that_does_not_apply_is_refused_at_once(kind, name):
    with pytest.raises(InputError, match=f"no table of {name}, because {kind}"):
        table_csv(result_of(kind), name)


def test_names_stay_text_and_negative_numbers_stay_numbers():
    formulas = ["=A1", "+1", "-2+3", "@x", " =A1", "\tx"]
    harmless = ["007", 'a "b", c\nd', "pH-7", "脂肪", -5]
    names = [*formulas, *harmless, "a;=A1"]
    result = crossval(X[:12], -np.abs(Y[:12, 0]), ncomp=1, samples=names, variables=names, responses=["=y"])
    for name, heading in (("predictions", "sample"), ("coefficients", "variable")):
        rows = list(csv.DictReader(io.StringIO(text(result, name))))
        assert [row[heading] for row in rows] == [*(f"'{name}" for name in formulas), *map(str, harmless), "a;'=A1"]
        assert {row["response"] for row in rows} == {"'=y"}
    assert (table(result, "predictions").measured < 0).all()


def test_memory_does_not_grow_with_the_table():
    def peak(rows):
        rng = np.random.default_rng(0)
        result = crossval(rng.standard_normal((rows, 10)), rng.standard_normal(rows))
        assert result.cvpred.size == 10 * rows
        tracemalloc.start()
        try:
            assert sum(piece.count("\n") for piece in table_csv(result, "predictions")) == 1 + 10 * rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3000) < 1.3 * peak(1000)
