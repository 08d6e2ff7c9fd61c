"""The HTML report."""

import json
import re
from functools import cache, partial
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

from foldwise import crossval
from foldwise.report import samples, variables
from foldwise.report.page import report_html
from foldwise.report.response import responses_of
from foldwise.report.wording import significant
from tests.report.cases import AWKWARD_NAMES, AXIS, CLASSES, KINDS, X, Y, result_of, stored
from tests.report.test_plot import drawn


class Page(HTMLParser):
    """`texts` is what a reader sees, piece by piece."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.texts = html, [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        if text.strip() and self.tags[-1] != "style":
            self.texts.append(text.strip())

    def after(self, text, count=1):
        start = self.texts.index(text) + 1
        return self.texts[start : start + count]


@cache
def page_of(kind):
    return Page(report_html(stored(result_of(kind))))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_result_has_a_whole_page_that_loads_nothing(kind):
    page = page_of(kind)
    assert {"Influence and unusual samples", result_of(kind).provenance.data_sha256} <= set(page.texts)
    assert not re.search(r"\b(nan|None|inf)\b", " ".join(page.texts))
    assert not {"script", "link", "iframe", "img"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name.endswith(("href", "src")))
    assert not re.search(r"https?:|@import|url\((?!#)", page.html)
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))


def test_it_leads_with_the_size_its_error_and_the_warnings():
    result = crossval(X, Y[:, 0], ncomp=2)
    page, size = Page(report_html(result)), result.selection.suggested
    assert page.after("Suggested size")[0].split()[0] == str(size)
    assert float(*page.after("RMSECV")) == pytest.approx(result.rmsecv[0, size - 1], rel=5e-4)
    assert page.html.index("<svg") > page.html.index(result.warnings[0].message)


@pytest.mark.parametrize(
    ("kind", "headings"),
    [
        ("one y", ["Error", "Predicted against m", "Influence", "Regression", "Permutation", "Figures", "To repeat"]),
        ("classes", ["Error", "Predicted against t", "Influence", "Regression", "Permutation", "To repeat"]),
        ("lwr", ["Error", "Predicted against m", "Influence", "Permutation", "Figures", "To repeat"]),
        ("pca", ["Error", "Influence", "Loadings", "Figures", "To repeat"]),
    ],
)
def test_the_sections_suit_the_method(kind, headings):
    found = re.findall(r"<h2>(.*?)</h2>", page_of(kind).html.partition("<main>")[2])
    assert [text[: len(start)] for text, start in zip(found, headings, strict=True)] == headings


def test_the_confusion_matrix_and_the_misclassified_samples_agree_with_the_classes():
    result, page = result_of("classes"), page_of("classes")
    called = np.array(result.cvclass)
    rows = [
        [truth, *(str(np.sum((truth == CLASSES) & (called == name))) for name in result.classes)]
        for truth in result.classes
    ]
    assert page.after("True class", 15) == [*result.classes, *np.ravel(rows)]
    truth, put_in, names = page.after("Put in", 4)[1:]
    assert truth != put_in
    assert names == ", ".join(f"row {row}" for row in np.flatnonzero((truth == CLASSES) & (called == put_in)))


def test_pca_gives_the_share_of_x_that_it_describes():
    result, kept = result_of("pca"), np.delete(X, [4, 5, 6], axis=1)
    share = np.linalg.eigvalsh(np.corrcoef(kept.T))[-result.selection.suggested :].sum() / kept.shape[1]
    assert page_of("pca").after("x described") == [f"{share:.2%}"]


def test_a_falling_axis_keeps_its_direction_and_breaks_where_variables_are_dropped():
    regions = {"x": [{"name": "select", "ranges": [[900, 910], [945, 955]]}]}
    result = crossval(X, Y[:, 0], ncomp=2, variables=AXIS[::-1], preprocessing=regions)
    axes = drawn(partial(variables.coefficients, response=responses_of(result)[0]))
    np.testing.assert_array_equal(axes.lines[0].get_xdata(), [955, 950, 945, np.nan, 910, 905, 900])
    assert axes.xaxis_inverted()


def test_a_planted_outlier_heads_the_flagged_samples():
    x = X.copy()
    x[7] += 3 * (-1) ** np.arange(12)
    page = Page(report_html(crossval(x, Y[:, 0], ncomp=2, samples=[f"S{row}" for row in range(30)])))
    assert page.after("Row", 6)[-2:] == ["S7", "7"]


def test_each_response_is_drawn_at_its_own_size():
    result = result_of("per response")
    for column, response in enumerate(responses_of(result)):
        size = result.selection.per_response[column]
        axes = drawn(partial(samples.predicted_against_measured, response=response))
        points = np.vstack([line.get_xydata() for line in axes.lines[:2]])
        expected = np.column_stack([result.y[:, column], result.cvpred[:, column, size - 1]])
        np.testing.assert_array_equal(points[points[:, 0].argsort()], expected[expected[:, 0].argsort()])


def test_the_band_is_the_jackknife_interval_on_the_variable_axis():
    result = result_of("one y")
    axes, row = drawn(partial(variables.coefficients, response=responses_of(result)[0])), result.selection.suggested - 1
    se, outline = result.jackknife.se[row], axes.collections[0].get_paths()[0].vertices
    edges = [[extreme(outline[outline[:, 0] == place, 1]) for place in AXIS] for extreme in (min, max)]
    np.testing.assert_allclose(edges, stats.t.interval(0.95, 9, result.jackknife.t[row] * se, se))


@pytest.mark.parametrize(("kind", "y"), [("two y", Y[:, :2]), ("test set", Y[:, 0]), ("lwr", Y[:, 0])])
def test_the_request_on_the_page_repeats_the_run(kind, y):
    again = crossval(X, y, **json.loads(*page_of(kind).after("Request")))
    np.testing.assert_array_equal(again.press, result_of(kind).press)


def test_it_says_how_the_rows_were_dealt_out():
    page = Page(report_html(crossval(X, None, "pca", ["rnd", 3, 2], 1, groups=np.arange(30) // 3)))
    assert page.after("Samples", 5)[::4] == ["30, in 10 groups", "3 random subsets, 2 iterations"]


def test_names_stay_text():
    page = page_of("awkward names")
    assert {*AWKWARD_NAMES[:2], r"bell\x07\u202e&amp;"} <= set(page.texts)
    assert not re.search("[\x07\u202e]", page.html)


def test_the_page_stays_small_with_many_rows():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((50_000, 3))
    page = Page(report_html(crossval(x, x[:, 0] + rng.standard_normal(len(x)), cvi=np.arange(len(x)) % 2 + 1)))
    assert len(page.html) < 1_500_000
    assert page.tags.count("tr") < 100


@pytest.mark.parametrize(
    ("value", "text"), [(2.5, "2.500"), (1234.4, "1234"), (123456.7, "123,457"), (1e-7, "1.000e\N{MINUS SIGN}07")]
)
def test_numbers_keep_four_digits(value, text):
    assert significant(value) == text
