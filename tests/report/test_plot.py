"""The plot of errors against size."""

from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from foldwise import crossval
from foldwise.report import plot
from foldwise.report.plot import error_panels, plot_svg
from foldwise.report.response import responses_of
from tests.report.cases import AWKWARD_NAMES, X, Y, result_of, stored


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def drawn(panel):
    axes = Figure().add_subplot()
    panel(axes)
    return axes


def curves(panel):
    return {line.get_label(): line.get_xydata() for line in drawn(panel).lines}


def test_the_curves_and_the_mark_are_the_results():
    result = result_of("one y")
    lines, size = curves(*error_panels(*responses_of(result))), result.selection.suggested
    np.testing.assert_array_equal(lines["RMSECV"].T, [range(1, 6), result.rmsecv[0]])
    np.testing.assert_array_equal(lines["RMSEC"].T, [range(1, 6), result.rmsec[0]])
    assert lines[f"Suggested: {size}"].tolist() == [[size, result.rmsecv[0, size - 1]]]


def test_each_class_has_a_panel_of_error_rates():
    result = result_of("classes")
    lines = curves(error_panels(responses_of(result)[2])[1])
    np.testing.assert_array_equal(lines["Class error"][:, 1], result.classerrcv[2])
    np.testing.assert_array_equal(lines["False negatives"][:, 1], result.misclassed[2, 1])


def test_each_y_has_a_panel_and_rmsec_may_be_off():
    shown = texts(plot_svg(result_of("two y")))
    assert [shown.count(text) for text in ("y1", "y2", "RMSECV", "RMSEC")] == [1, 1, 2, 0]


def test_a_method_with_one_model_has_bars_and_no_size():
    result = result_of("cls")
    axes = drawn(*error_panels(*responses_of(result)))
    assert [bar.get_height() for bar in axes.patches] == [result.rmsecv[0, 0], result.rmsec[0, 0]]
    assert not axes.get_xlabel()


def test_an_exact_fit_does_not_flatten_the_curve():
    result = crossval(X[:, :4], X[:, :4].sum(axis=1) + 1e-3 * Y[:, 0] ** 2, ncomp=4)
    axes = drawn(*error_panels(*responses_of(result)))
    assert axes.get_yscale() == "log"
    assert axes.get_ylim()[0] < result.rmsecv.min() < result.rmsecv.max() < axes.get_ylim()[1]


def test_columns_that_are_left_out_are_owned_up_to(monkeypatch):
    monkeypatch.setattr(plot, "MOST_PLOTTED", 1)
    assert "The first 1 of 2 y columns are drawn." in texts(plot_svg(result_of("two y")))


def test_names_stay_text():
    shown = texts(plot_svg(result_of("awkward names")))
    assert {*AWKWARD_NAMES[:2], r"bell\x07\u202e&amp;"} <= set(shown)


@pytest.mark.parametrize("kind", ["pca", "per response", "one class"])
def test_a_stored_result_gives_the_same_picture(kind):
    assert plot_svg(stored(result_of(kind))) == plot_svg(result_of(kind))


def test_threads_and_the_callers_settings_neither_change_it_nor_are_changed():
    result = result_of("one y")
    expected = plot_svg(result)
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9}), ThreadPoolExecutor(4) as pool:
        before = matplotlib.rcParams.copy()
        assert set(pool.map(plot_svg, [result] * 4)) == {expected}
        assert dict.items(matplotlib.rcParams) == dict.items(before)
