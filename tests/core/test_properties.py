"""Seeded properties over method × cvi × preprocessing × shape, judged by the plain refit."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise.spec.options import LINEAR, PLS
from tests.core.agreement import METHODS, assert_close, assert_matches_refit, assert_same_reg, crossval, spread
from tests.core.samples import seeded, spectra, splitting

SHAPES = {"tiny": (9, 4), "tall": (48, 7), "square": (20, 20), "wide": (14, 45)}
SCHEMES = ("loo", "vet", "con", "rnd", "uneven", "test set", "groups")
SAVGOL = {"name": "savgol", "width": 7, "order": 3, "deriv": 2}
CHAINS = [
    {"x": ["autoscale"], "y": []},
    {"x": [], "y": ["autoscale"]},
    {"x": ["pareto"], "y": ["center", "autoscale"]},
    {"x": ["snv"]},
    {"x": ["snv"], "y": [], "center": False},
    {"x": ["msc"]},
    {"x": ["msc", "autoscale"]},
    {"x": ["msc"], "center": False},
    {"x": ["snv", "msc"]},
    {"x": ["emsc"]},
    {"x": [{"name": "emsc", "order": 1}, "pareto"]},
    {"x": ["smooth"]},
    {"x": ["derivative", "snv"]},
    {"x": ["msc", SAVGOL]},
    {"x": ["autoscale", SAVGOL]},
    {"x": ["mean center", "snv"]},
    {"x": ["center", "autoscale"]},
    {"x": ["autoscale", "center"]},
    {"x": ["pareto", "pareto"]},
    {"x": ["detrend"]},
    {"x": [{"name": "detrend", "order": 3}, "autoscale"]},
    {"x": ["normalize"]},
    {"x": ["derivative", {"name": "normalize", "norm": 2}]},
    {"x": [{"name": "normalize", "norm": "inf"}]},
    {"x": ["log10"]},
    {"x": ["absorbance", "msc"]},
    {"x": [{"name": "select", "ranges": [[2, 9], [15, 21]]}, "snv"]},
    {"x": ["derivative", {"name": "select", "ranges": [[3, 20]]}, "autoscale"]},
    {"x": ["autoscale", {"name": "select", "ranges": [[3, 20]]}, {"name": "select", "ranges": [[10, 30]]}]},
]


def every_scheme_in_turn(*axes):
    """All combinations of the axes, with the schemes dealt over them, so that each pairing occurs."""
    cases = zip(itertools.product(*axes), itertools.cycle(SCHEMES))
    return [pytest.param(*case, scheme, id="-".join(map(str, (*case, scheme)))) for case, scheme in cases]


@pytest.mark.parametrize(
    ("method", "preprocessing", "shape", "scheme"), every_scheme_in_turn([*LINEAR, "pca"], [0, 1, 2], SHAPES)
)
def test_agrees_with_refit(method, preprocessing, shape, scheme):
    for way in {"loo", scheme}:  # leave-one-out has shortcuts of its own
        rng = seeded(method, way, preprocessing, shape)
        x, y = spectra(*SHAPES[shape], responses=rng.integers(1, 4), seed=rng)
        ncomp = 3 if method == "pca" else None
        assert_matches_refit(x, y, method, ncomp=ncomp, preprocessing=preprocessing, **splitting(way, len(x), rng))


@pytest.mark.parametrize(
    ("chain", "method", "scheme"), every_scheme_in_turn(range(len(CHAINS)), ["sim", "pcr", "mlr", "cls", "lwr", "pca"])
)
def test_chains_agree_with_refit(chain, method, scheme):
    rng = seeded(chain, method)
    x, y = spectra(14 if method in ("lwr", "pca") else rng.choice([14, 40]), 24, rng.integers(1, 3), rng)
    preprocessing = {key: value for key, value in CHAINS[chain].items() if (key, method) != ("y", "pca")}
    assert_matches_refit(x, y, method, ncomp=3, preprocessing=preprocessing, **splitting(scheme, len(x), rng))


@pytest.mark.parametrize(
    ("method", "weights", "preprocessing", "scheme"),
    every_scheme_in_turn(PLS, ["uneven", "zeros", "hist"], [0, 1, 2, CHAINS[2], CHAINS[6], CHAINS[12]]),
)
def test_weights_agree_with_refit(method, weights, preprocessing, scheme):
    rng = seeded(method, weights, preprocessing)
    rows = rng.choice([16, 40])
    x, y = spectra(rows, 24, rng.integers(1, 4), rng)
    weights = {"uneven": rng.lognormal(0, 2, rows), "zeros": np.resize([0, 1, 2, 1, 3], rows), "hist": "hist"}[weights]
    assert_matches_refit(
        x, y, method, ncomp=4, preprocessing=preprocessing, weights=weights, **splitting(scheme, rows, rng)
    )


@pytest.mark.parametrize(
    ("algorithm", "lwr", "scheme"),
    every_scheme_in_turn(
        ["globalpcr", "pcr", "pls"],
        [
            {},
            {"minimumpts": 9, "ptsperterm": 0},
            {"minimumpts": 6, "ptsperterm": 4},
            {"minimumpts": 1, "ptsperterm": 0},
            {"minimumpts": 3, "ptsperterm": 0},
            {"minimumpts": 10, "ptsperterm": 0, "alpha": 0.4, "iter": 3},
        ],
    ),
)
def test_lwr_agrees_with_refit(algorithm, lwr, scheme):
    rng = seeded(algorithm, lwr)
    x, y = spectra(16, rng.choice([5, 20]), 1 if "alpha" in lwr else rng.integers(1, 3), rng)
    options = {"preprocessing": int(rng.integers(3)), "lwr": lwr | {"algorithm": algorithm}}
    assert_matches_refit(x, y, "lwr", ncomp=3, **options, **splitting(scheme, len(x), rng))


@pytest.mark.parametrize(
    ("pcacvi", "preprocessing", "shape", "scheme"),
    every_scheme_in_turn([["con", 2], ["con", 3], ["vet", 2], ["vet", 4]], [0, 1, 2], ["tall", "wide"]),
)
def test_pca_variable_groups_agree_with_refit(pcacvi, preprocessing, shape, scheme):
    rng = seeded(pcacvi, preprocessing, shape)
    x, _ = spectra(*SHAPES[shape], seed=rng)
    assert_matches_refit(
        x, None, "pca", ncomp=3, pcacvi=pcacvi, preprocessing=preprocessing, **splitting(scheme, len(x), rng)
    )


def test_random_variable_groups_follow_the_seed():
    x, _ = spectra(20, 12)
    first, again, other = (crossval(x, None, "pca", ["vet", 4], 4, pcacvi=["rnd", 3], seed=seed) for seed in (1, 1, 2))
    assert_array_equal(first.press, again.press)
    assert not np.allclose(first.press, other.press)
    singles = crossval(x, None, "pca", ["vet", 4], 4, pcacvi=["rnd", 12])
    assert_allclose(singles.press, crossval(x, None, "pca", ["vet", 4], 4).press, rtol=1e-8)


@pytest.mark.parametrize(("shape", "preprocessing", "scheme"), every_scheme_in_turn(SHAPES, [0, 1, 2]))
def test_fastpca_changes_only_the_speed(shape, preprocessing, scheme):
    x, _ = spectra(*SHAPES[shape])
    options = {"ncomp": 3, "preprocessing": preprocessing, **splitting(scheme, len(x), seeded(shape))}
    fast, slow = (crossval(x, None, "pca", fastpca=switch, **options) for switch in ("auto", "off"))
    assert_allclose(fast.press, slow.press, rtol=1e-7)


@pytest.mark.parametrize("preprocessing", [0, 1, 2, CHAINS[5], CHAINS[10], CHAINS[14]], ids=str)
@pytest.mark.parametrize("method", METHODS[:-1])
def test_changing_a_test_row_never_changes_its_subsets_model(method, preprocessing):
    x, y = spectra(18, 20, 2)
    options = {"preprocessing": preprocessing} | ({"weights": "hist"} if method == "nip" else {})
    before = crossval(x, y, method, ["vet", 6], 4, **options)
    x[1], y[1] = 50 * x[1, ::-1] + 100 * x[0], [-300, 1e4]
    after = crossval(x, y, method, ["vet", 6], 4, **options)
    assert_close(after.cvpred[7::6], before.cvpred[7::6], spread(y[2:]), "the subset's other rows")
    if method in LINEAR:
        assert_same_reg(after.reg[..., 1], before.reg[..., 1])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("preprocessing", [0, 1, 2])
@pytest.mark.parametrize("method", PLS)
def test_weight_of_two_equals_a_repeated_row(method, preprocessing, shape):
    x, y = spectra(*SHAPES[shape], responses=2)
    weights = np.resize([1, 2, 1, 1, 3], len(x))
    cvi, copies = np.arange(len(x)) % 4 + 1, np.repeat(np.arange(len(x)), weights)
    weighted = crossval(x, y, method, cvi, 3, preprocessing=preprocessing, weights=weights)
    repeated = crossval(x[copies], y[copies], method, cvi[copies], 3, preprocessing=preprocessing)
    assert_close(weighted.cvpred[copies], repeated.cvpred, spread(y), "cvpred")


def factorial(factors):
    return np.array(list(itertools.product([-1.0, 1.0], repeat=factors)))


@pytest.mark.parametrize("preprocessing", [0, 1, 2])
@pytest.mark.parametrize("cvi", [["loo"], ["rnd", 4]], ids=str)
@pytest.mark.parametrize("method", ["pcr", "correlationpcr", "lwr", *PLS, "mlr"])
def test_tied_eigenvalues_give_the_right_full_model(method, cvi, preprocessing):
    """Among tied components any choice is right, but all of them together make one model."""
    x = factorial(4)
    y = x @ [1, 2, 3, 4] + (0 if method == "lwr" else seeded().normal(0, 0.1, 16))
    result = crossval(x, y, method, cvi, 4, preprocessing=preprocessing)
    least_squares = assert_matches_refit(x, y, "mlr", result.cvi, preprocessing=preprocessing)
    assert np.isfinite(result.cvpred).all()
    assert_close(result.cvpred[..., -1:], least_squares.cvpred, spread(y), "cvpred")


@pytest.mark.parametrize("preprocessing", [0, 1])
def test_tied_eigenvalues_leave_the_left_out_direction_last(preprocessing):
    """Without one run, a factorial varies least along that run, so the first components say nothing about it."""
    x = factorial(4)
    y = x @ [1, 2, 3, 4] + 7
    result = crossval(x, y, "pcr", ["loo"], 3, preprocessing=preprocessing)
    others_mean = (y.sum() - y) / 15 * preprocessing
    assert_close(result.cvpred[:, 0], np.tile(others_mean[:, None], 3), y.std(), "cvpred")
    # At size 3 the loadings span all but the run itself, r, so each error is r's length squared over one entry.
    pca = crossval(x, None, "pca", ["loo"], 3, preprocessing=preprocessing)
    assert np.isfinite(pca.press).all()
    assert_allclose(pca.rmsecv[0, -1], 4 * (16 / 15) ** preprocessing, rtol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_arguments_are_left_alone_and_their_layout_does_not_matter(method):
    x, y = (block.astype(np.float32).astype(float) for block in spectra(20, 8, 2))
    x.flags.writeable = y.flags.writeable = False
    plain = crossval(x, y, method, ["vet", 4], 3, preprocessing=2)
    for form in (np.asfortranarray, np.ndarray.tolist, np.float32, lambda block: np.repeat(block, 2, axis=1)[:, ::2]):
        other = crossval(form(x), form(y), method, ["vet", 4], 3, preprocessing=2)
        assert_allclose(other.press, plain.press, rtol=1e-9)
        assert other.provenance.data_sha256 == plain.provenance.data_sha256


@pytest.mark.parametrize("preprocessing", [0, 1, 2])
@pytest.mark.parametrize("distinct", [3, 4, 5])
@pytest.mark.parametrize("method", [*LINEAR, "pca"])
def test_replicated_rows_with_sizes_around_the_rank(method, distinct, preprocessing):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((distinct, 30))[np.r_[:distinct, 1:distinct]]
    assert_matches_refit(x, rng.standard_normal(len(x)), method, ["loo"], 3, preprocessing=preprocessing)
