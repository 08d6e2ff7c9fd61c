"""How rows are dealt into subsets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise.spec.errors import InputError
from tests.core.agreement import METHODS, assert_matches_refit, crossval, warnings_of
from tests.core.samples import spectra


def dealt(cvi, rows=11, y=None, **options):
    x, numbers = spectra(rows, 3)
    return crossval(x, numbers if y is None else y, "pls", cvi, 1, **options)


def partition(codes):
    return {frozenset(np.flatnonzero(codes == code)) for code in codes}


@pytest.mark.parametrize(
    ("cvi", "codes"),
    [
        (None, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1]),
        (["loo"], [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]),
        (["LOO", 3, 2], [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]),
        (["vet", 3], [1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2]),
        (("vet", 3.0, 1), [1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2]),
        ("vet:3", [1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2]),
        ({"method": "vet", "splits": 3, "thickness": 2}, [1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3]),
        (["con", 3], [1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3]),
        (["con", 5], [1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]),
        ({"method": "con", "splits": 2}, [1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2]),
        (np.array([9, 9, 4, 4, -1, -1, 0, 0, 70, 70, 4.0]), [9, 9, 4, 4, -1, -1, 0, 0, 70, 70, 4]),
    ],
    ids=str,
)
def test_forms(cvi, codes):
    assert dealt(cvi).cvi.tolist() == [codes]


@pytest.mark.parametrize(
    ("cvi", "codes"),
    [
        (None, [1, 2, 1, 3, 3, 4, 2, 5, 5, 5, 1]),
        (["loo"], [1, 2, 1, 3, 3, 4, 2, 5, 5, 5, 1]),
        (["vet", 2], [1, 2, 1, 1, 1, 2, 2, 1, 1, 1, 1]),
        (["con", 2], [1, 1, 1, 1, 1, 2, 1, 2, 2, 2, 1]),
        ({"method": "vet", "splits": 2, "thickness": 2}, [1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1]),
    ],
    ids=str,
)
def test_groups_are_dealt_whole_in_order_of_first_appearance(cvi, codes):
    assert dealt(cvi, groups=list("zbzaacbyyyz")).cvi.tolist() == [codes]


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize("labels", [False, True])
def test_random_subsets_keep_groups_together(stratify, labels):
    groups = np.arange(30) % 12
    y = np.array(["a", "b"])[groups % 2] if labels else None
    result = dealt({"method": "rnd", "splits": 4, "iterations": 5, "stratify": stratify}, 30, y, groups=groups)
    for codes in result.cvi:
        assert_array_equal(codes, codes[groups])
        assert np.bincount(codes[:12]).tolist() == [0, 3, 3, 3, 3]


def test_random_subsets_are_even_and_follow_the_seed():
    result = dealt(["rnd", 4, 6], 23)
    assert result.press.shape == (24, 1)
    assert all(sorted(np.bincount(codes)[1:]) == [5, 6, 6, 6] for codes in result.cvi)
    assert len({frozenset(partition(codes)) for codes in result.cvi}) == 6
    assert_array_equal(result.press, dealt(["rnd", 4, 6], 23, seed=0).press)
    assert not np.array_equal(result.cvi, dealt(["rnd", 4, 6], 23, seed=1).cvi)


def test_stratified_subsets_share_out_each_class():
    y = np.array(list("a" * 5 + "b" * 7 + "c" * 11))
    for codes in dealt({"method": "rnd", "splits": 4, "iterations": 8, "stratify": True}, 23, y).cvi:
        for rows in (codes, codes[y == "a"], codes[y == "b"], codes[y == "c"]):
            assert np.ptp(np.bincount(rows, minlength=5)[1:]) <= 1


def test_stratified_subsets_share_out_the_range_of_y():
    y = np.random.default_rng(0).lognormal(size=24)
    result = dealt({"method": "rnd", "splits": 4, "iterations": 8, "stratify": True}, 24, y)
    assert (np.sort(result.cvi[:, np.argsort(y)].reshape(8, 6, 4)) == [1, 2, 3, 4]).all()
    assert len({frozenset(partition(codes)) for codes in result.cvi}) == 8


@pytest.mark.parametrize("scheme", ["vet", "con"])
def test_later_iterations_rotate_the_rows(scheme):
    first, *later = dealt([scheme, 3, 5], 20).cvi
    assert_array_equal(first, dealt([scheme, 3], 20).cvi[0])
    assert all(any(np.array_equal(codes, np.roll(first, offset)) for offset in range(20)) for codes in later)
    assert any(not np.array_equal(codes, first) for codes in later)


def test_iterations_that_repeat_a_partition_point_to_rnd():
    assert any("rnd" in message for message in warnings_of(dealt(["vet", 3, 4], 12)).values())
    assert not any("rnd" in message for message in warnings_of(dealt(["rnd", 3, 4], 12)).values())


@pytest.mark.parametrize("cvi", [["loo"], ["con", 3, 3], ["rnd", 4, 3], [1, 2, -1, -2, 0, 5, 1, 2, 5, -1, 1]], ids=str)
def test_the_subsets_of_a_result_can_be_submitted_again(cvi):
    result = dealt(cvi)
    assert_allclose(dealt(result.cvi).press, result.press, rtol=1e-10)
    assert_allclose(np.concatenate([dealt(codes).press for codes in result.cvi]), result.press, rtol=1e-10)


def test_subsets_come_in_ascending_order_and_are_described():
    result = dealt([9, 9, 4, 4, -1, -2, 0, 0, 70, 70, 4])
    assert_array_equal(
        [result.subsets.iteration, result.subsets.code, result.subsets.size], [[1, 1, 1], [4, 9, 70], [4, 3, 3]]
    )
    assert_allclose(result.rmsecv**2, result.cumpress / 10)
    assert np.flatnonzero(np.isnan(result.cvpred[:, 0, 0])).tolist() == [4, 6, 7]


def test_always_tested_rows_among_numbered_subsets_get_a_warning():
    assert any("-2" in message for message in warnings_of(dealt([1, 2, 3] * 3 + [-2, -2])).values())
    assert not any("-2" in message for message in warnings_of(dealt([-1] * 9 + [-2, -2])).values())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("preprocessing", [2, {"x": ["log10", "msc"]}], ids=str)
def test_unused_rows_may_hold_anything(method, preprocessing):
    x, y = spectra(14, 6, 2)
    codes = np.array([1, 0, 2, 3, 0, 1, 2, 3, 1, 0, 2, 3, 1, 2])
    without = crossval(x[codes > 0], y[codes > 0], method, codes[codes > 0], 2, preprocessing=preprocessing)
    x[1], y[1], x[4], y[4], x[9] = np.nan, np.nan, 1e300, 1e300, -1
    result = assert_matches_refit(
        x[:, :], np.where(codes[:, None], y, np.nan), method, codes, 2, preprocessing=preprocessing
    )
    assert_allclose(result.press, without.press, rtol=1e-9)
    assert_allclose(crossval(x, y, method, codes, 2, preprocessing=preprocessing).rmsec, without.rmsec, rtol=1e-9)


@pytest.mark.parametrize(
    "cvi",
    [
        ["vet", 1],
        ["vet", 12],
        ["con", 12],
        ["rnd", 12],
        ["rnd", 3, 0],
        ["rnd", 2.5],
        ["rnd", 3, 2, 1],
        ["kfold", 3],
        {"method": "vet", "splits": 3, "thickness": 6},
        {"method": "con", "splits": 3, "thickness": 2},
        {"method": "vet", "splits": 3, "stratify": True},
        [],
        [1, 2, 3],
        [1] * 11,
        [-1] * 11,
        [-2] * 11,
        [0] * 11,
        [1] * 10 + [-2],
        [1, 2] * 5 + [-3],
        [1, 2] * 5 + [1.5],
        [1, 2] * 5 + [True],
        [[1, 2] * 5 + [1], [1, 2]],
    ],
    ids=str,
)
def test_impossible_cvi_is_refused(cvi):
    with pytest.raises(InputError) as refusal:
        dealt(cvi)
    assert refusal.value.field.startswith("cvi")


@pytest.mark.parametrize(("cvi", "groups"), [(["vet", 4], "aabbccaabbc"), (["loo"], "a" * 11), (["loo"], "abc")])
def test_too_few_groups_or_labels_are_refused(cvi, groups):
    with pytest.raises(InputError, match="group"):
        dealt(cvi, groups=list(groups))
