"""PRESS for PCA: in each test row, every group of variables is predicted from the others."""

import numpy as np

from foldwise.core.arrays import Floats, Ints, column_squares, ratio

_WEAK = 1e-4
"""Where the other variables hold less than this share of some component, the closed forms lose their digits."""
_UNDETERMINED = 1e-9
"""A singular value of the remaining loadings below this is the rounding error of a zero."""


def pca_press(rows: Floats, loadings: Floats, groups: Ints, fast: bool) -> tuple[Floats, Floats]:
    """For F × t × N test rows and F × A × N loadings: F × A sums of squares, and how much they magnify errors."""
    press, growth = np.zeros(loadings.shape[:2]), np.ones(len(rows))
    remaining = np.ones((len(rows), groups.max() + 1), bool)
    scores = rows @ loadings.mT
    if fast and remaining.shape[1] == len(groups):
        kept = 1 - _running_sum(loadings**2)
        weak = ~(kept[:, -1] > _WEAK)
        remaining[:, groups] = weak
        if weak.any():
            kept[np.broadcast_to(weak[:, None], kept.shape)] = np.inf
        press += np.vecdot(residual_squares(rows, scores, loadings), np.reciprocal(np.square(kept, out=kept), out=kept))
    for group in np.flatnonzero(remaining.any(axis=0)):
        which = slice(None) if remaining[:, group].all() else np.flatnonzero(remaining[:, group])
        group_press, group_growth = _group_press(rows[which], scores[which], loadings[which], groups == group)
        press[which] += group_press
        growth[which] = np.maximum(growth[which], group_growth)
    return press, growth


def residual_squares(rows: Floats, scores: Floats, loadings: Floats) -> Floats:
    """F × A × N: each variable's squared reconstruction error at each size, summed over the rows.

    Dropping component k puts t_k p_k back into the residual, and what that adds follows from T'E and T'T. So the
    sizes are built up from the last residual E, and no array of rows × sizes × variables is formed.
    """
    if rows.shape[1] == 1:
        residuals = _running_sum(scores.mT * loadings)
        return np.square(np.subtract(rows, residuals, out=residuals), out=residuals)
    last = rows - scores @ loadings
    overlaps = scores.mT @ scores
    added = loadings * (2 * scores.mT @ last + (np.triu(overlaps) + np.triu(overlaps, 1)) @ loadings)
    backwards = np.concatenate([column_squares(last)[:, None], added[:, :0:-1]], axis=1)
    return np.maximum(_running_sum(backwards)[:, ::-1], 0)


def _running_sum(terms: Floats) -> Floats:
    # In place, and several times as fast as cumsum along a middle axis.
    for size in range(1, terms.shape[1]):
        terms[:, size] += terms[:, size - 1]
    return terms


def _group_press(rows: Floats, scores: Floats, loadings: Floats, inside: np.ndarray) -> tuple[Floats, Floats]:
    """The other variables' normal equations are I - P_G P_G'. One Cholesky factor of them serves every size."""
    part, left_out = loadings[:, :, inside], rows[:, :, inside]
    normal = np.eye(loadings.shape[1]) - part @ part.mT
    sound = np.linalg.eigvalsh(normal)[:, 0] > _WEAK
    normal[~sound] = np.eye(loadings.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(normal))
    press = residual_squares(left_out, (scores - left_out @ part.mT) @ whitening.mT, whitening @ part).sum(axis=2)
    growth = np.ones(len(rows))
    for subset in np.flatnonzero(~sound):
        others = rows[subset][:, ~inside]
        for size in range(1, loadings.shape[1] + 1):
            left, singular, right = np.linalg.svd(loadings[subset, :size][:, ~inside], full_matrices=False)
            inverse = ratio(1, singular * (singular > _UNDETERMINED))
            predicted = (others @ right.T * inverse) @ left.T @ part[subset, :size]
            press[subset, size - 1] = np.sum((left_out[subset] - predicted) ** 2)
        # Whether a singular value is zero is itself in doubt unless the loadings are exact.
        growth[subset] = np.inf
    return press, growth
