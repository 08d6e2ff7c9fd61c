"""Every route of the engine, forced in turn. The cost model may pick any of them, so none may be wrong."""

import tracemalloc
from functools import cache

import numpy as np
import pytest

from foldwise.core import routes
from foldwise.core.engine import lockstep, triangle
from foldwise.core.methods.registry import METHODS
from foldwise.spec.options import LINEAR, PLS
from tests.core.agreement import assert_close, assert_matches_refit, crossval, spread
from tests.core.samples import seeded, spectra, splitting
from tests.reference_data import dataset
from tests.refit import refit

ALONE = "each subset alone"


@pytest.fixture
def forced(route, monkeypatch):
    """Make the engine start on `route` wherever that applies. What its guard then refuses goes on as usual."""
    choose = routes.choose

    def force(shape, careful):
        if route in routes.candidates(shape, careful):
            return route
        later = route in routes.candidates(shape, careful=True)
        return choose(shape, careful) if careful and route != ALONE and not later else None

    monkeypatch.setattr(routes, "choose", force)


@pytest.fixture
def made(monkeypatch):
    """The route of each batch that the engine attempts."""
    names, original = [], lockstep._attempt
    monkeypatch.setattr(
        lockstep, "_attempt", lambda *given, **named: names.append(given[2]) or original(*given, **named)
    )
    return names


def applies(route, method, preprocessing=1, scheme="loo"):
    work = METHODS[method].work
    shape = routes.Shape(work, 30, 30, 1, 3, 10, 1 if scheme == "loo" else 5, preprocessing == 2, False)
    return route == ALONE or route in routes.candidates(shape, False) + routes.candidates(shape, True)


def routed(methods, preprocessings, schemes):
    cases = [
        (route, method, preprocessing, scheme)
        for route in [*routes.ROUTES, ALONE]
        for method in methods
        for preprocessing in preprocessings
        for scheme in schemes
        if applies(route, method, preprocessing, scheme)
    ]
    return pytest.mark.parametrize(("route", "method", "preprocessing", "scheme"), cases)


@pytest.mark.usefixtures("forced")
@routed(["sim", "nip", "pcr", "mlr", "cls", "pca"], [0, 1, 2], ["loo", "uneven"])
def test_agrees_with_refit(route, method, preprocessing, scheme):
    rng = seeded(route, method, preprocessing, scheme)
    x, y = spectra(13, rng.choice([6, 24]), 2, rng)
    assert_matches_refit(x, y, method, ncomp=3, preprocessing=preprocessing, **splitting(scheme, len(x), rng))


@pytest.mark.usefixtures("forced")
@routed(["sim"], [0, 1, 2], ["loo", "uneven"])
def test_weights_agree_with_refit(route, method, preprocessing, scheme):
    x, y = spectra(20, 12, 2)
    options = {"preprocessing": preprocessing, "weights": np.resize([1, 0, 2, 30, 0.1, 1], 20)}
    assert_matches_refit(x, y, method, ncomp=4, **options, **splitting(scheme, 20, seeded(route)))


@pytest.mark.usefixtures("forced")
@routed(["nip"], [0, 1], ["loo"])
@pytest.mark.parametrize("lightest", [1e-3, 1e-12])
def test_weights_on_wide_rows_that_are_nearly_copies(route, method, preprocessing, scheme, lightest):
    rng = np.random.default_rng(1)
    x, y = spectra(70, 600)
    x[35:] = x[:35] + 1e-6 * rng.standard_normal((35, 600))
    options = {"preprocessing": preprocessing, "weights": lightest ** rng.random(70)}
    assert_matches_refit(x, y, method, ["vet", 4], 15, check_reg=False, **options)


@pytest.mark.usefixtures("forced")
@pytest.mark.parametrize("route", ["rows", "triangular"])
@pytest.mark.parametrize(("preprocessing", "lean_from"), [(1, 0), ({"x": ["msc"]}, 1000)], ids=str)
def test_rows_that_take_several_panels_or_bands(route, preprocessing, lean_from, monkeypatch, made):
    monkeypatch.setattr(triangle, "LEAN_FROM", lean_from)
    assert_matches_refit(*spectra(260, 300), "sim", ["vet", 4], 4, preprocessing=preprocessing)
    assert set(made) == {route}


@pytest.mark.usefixtures("forced")
@routed(["pcr", "correlationpcr"], [1, 2], ["loo", "vet"])
def test_few_components_of_many_variables(route, method, preprocessing, scheme):
    """This is the shape for which eigenvectors are found by iteration."""
    x, y = spectra(160, 150, 2)
    cvi = np.arange(160) % 4 + 1 if scheme == "vet" else np.where(np.arange(160) < 4, np.arange(160) + 1, -1)
    result = crossval(x, y, method, cvi, 5, preprocessing=preprocessing)
    assert_close(result.cvpred, _refit_of_many_variables(method, preprocessing, tuple(cvi)), spread(y), "cvpred")


@cache
def _refit_of_many_variables(method, preprocessing, cvi):
    return refit(*spectra(160, 150, 2), method, cvi, 5, preprocessing=preprocessing).cvpred


def tecator(factor, responses):
    x, y, _, _ = dataset("tecator")
    x[0] *= factor
    return x, y[:, :responses]


def first_subsets(scheme, count):
    """The other subsets' rows always calibrate, which changes no model and saves time."""
    codes = np.arange(215) % (215 if scheme == "loo" else 10) + 1
    return np.where(codes <= count, codes, -1)


@cache
def refit_of_tecator(method, preprocessing, scheme, factor, responses):
    return refit(*tecator(factor, responses), method, first_subsets(scheme, 2), 60, preprocessing=preprocessing).cvpred


def assert_right_on_tecator(method, preprocessing, scheme, factor, responses=3, subsets=2):
    """At 60 components, with the first row times `factor`: the subset that tests that row, and one that keeps it."""
    x, y = tecator(factor, responses)
    result = crossval(x, y, method, first_subsets(scheme, subsets), 60, preprocessing=preprocessing, jackknife=False)
    expected, rows = refit_of_tecator(method, preprocessing, scheme, factor, responses), first_subsets(scheme, 2) > 0
    scale = spread(y) * np.where(np.arange(len(x)) == 0, factor, 1)[rows, None, None]
    assert_close(result.cvpred[rows], expected[rows], scale, "cvpred")


@pytest.mark.usefixtures("forced")
@routed([*PLS, "pcr", "mlr"], [1], ["loo", "vet"])
@pytest.mark.parametrize("factor", [1, 10_000])
def test_tecator_at_sixty_components(route, method, preprocessing, scheme, factor):
    """Unguarded, a Gram matrix loses every digit here, and so does taking the huge row out of a sum."""
    assert_right_on_tecator(method, preprocessing, scheme, factor)


@pytest.mark.usefixtures("forced")
@routed(["sim"], [0, 2], ["vet"])
@pytest.mark.parametrize("factor", [1, 10_000])
def test_tecator_with_one_response(route, method, preprocessing, scheme, factor):
    assert_right_on_tecator(method, preprocessing, scheme, factor, responses=1)


@pytest.mark.parametrize(("scheme", "factor", "subsets"), [("loo", 1, 215), ("loo", 10_000, 20), ("vet", 10_000, 10)])
@pytest.mark.parametrize("method", LINEAR)
def test_tecator_on_the_chosen_route(method, scheme, factor, subsets):
    assert_right_on_tecator(method, 1, scheme, factor, subsets=subsets)


@pytest.mark.usefixtures("forced")
@pytest.mark.parametrize("route", routes.ROUTES)
def test_forcing_reaches_the_route_and_easy_data_stay_on_it(route, made):
    """Else the tests above could pass on the fallback alone."""
    crossval(*spectra(20, 15), "sim" if applies(route, "sim") else "mlr", ["loo"], 3)
    assert set(made) == {route}


def test_the_test_rows_of_a_subset_that_is_fitted_alone_are_never_multiplied_with_each_other():
    x, y = spectra(3060, 200)
    cvi = np.append(np.arange(60) % 3 + 1, [-2] * 3000)
    tracemalloc.start()
    crossval(x, y, "sim", cvi, 20, preprocessing={"x": ["emsc"]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000**2
