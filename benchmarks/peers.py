"""The same jobs by other means.

A peer is called as `peer(job, tests, emit)`. For each array of test rows in turn it calls `emit` with A × rows × Ny
predictions or, for PCA, with the A values of PRESS.
"""

import contextlib
import io
from functools import partial

import numpy as np
from ikpls.fast_cross_validation.numpy import PLS as FastPLS
from ikpls.numpy import PLS
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, RidgeCV

WIDEST_GRAM = 3000


def row_wise(job):
    """Steps that learn nothing are applied once, as a careful user would."""
    if "derivative" not in job.steps:
        return job.x
    x = savgol_filter(job.x, 15, 2, 1)
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True)


def ikpls_fast(algorithm, job, tests, emit):
    scaled, x = job.autoscaled, row_wise(job)
    model = FastPLS(algorithm=algorithm, scale_X=scaled, scale_Y=scaled, ddof=1)
    folds, seen = np.empty(len(x), int), 0
    for number, rows in enumerate(tests):
        folds[rows], seen = number, seen + len(rows)
        if seen % len(x) == 0:
            with contextlib.redirect_stdout(io.StringIO()):
                model.cross_validate(
                    x, job.targets, job.ncomp, folds, lambda _, found, *w: emit(found), job.weights, n_jobs=1, verbose=0
                )


def refit(fit, job, tests, emit):
    """`fit(job, x, y, new, weights)` gets preprocessed rows."""
    x, y = row_wise(job), job.targets
    varying = x - x.mean(axis=1, keepdims=True) if "msc" in job.steps else None
    for rows in tests:
        keep = np.ones(len(x), bool)
        keep[rows] = False
        if varying is not None:
            reference = keep @ varying / keep.sum()
            x = varying * (reference @ reference / (varying @ reference))[:, None]
        weights = None if job.weights is None else job.weights[keep]
        own_x, new, *_ = scale(x[keep], x[rows], weights, job.autoscaled)
        if y is None:
            emit(fit(job, own_x, None, new, weights))
        else:
            own_y, _, mean, spread = scale(y[keep], y[rows], weights, job.autoscaled)
            emit(fit(job, own_x, own_y, new, weights) * spread + mean)


def scale(own, new, weights, autoscaled):
    mean = np.average(own, axis=0, weights=weights)
    own -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", own, own) / (len(own) - 1)) if autoscaled else 1
    if autoscaled:
        own /= spread
    return own, (new - mean) / spread, mean, spread


def by_size(scores, y_loadings):
    return np.cumsum(scores.T[:, :, None] * y_loadings[:, None], axis=0)


def ikpls_plain(algorithm, job, x, y, new, weights):
    model = PLS(algorithm, center_X=False, center_Y=False, scale_X=False, scale_Y=False, copy=False)
    model.fit(x, y, job.ncomp, weights)
    return model.predict(new)


def sklearn_pls(job, x, y, new, weights):
    model = PLSRegression(job.ncomp, scale=False, copy=False, tol=1e-14).fit(x, y)
    return by_size(new @ model.x_rotations_, model.y_loadings_.T)


def numpy_simpls(job, x, y, new, weights):
    if weights is not None:
        x, y = x * np.sqrt(weights)[:, None], y * np.sqrt(weights)[:, None]
    s = y.T @ x
    rotations, basis, loadings = np.empty((job.ncomp, x.shape[1])), np.empty((job.ncomp, x.shape[1])), []
    for a in range(job.ncomp):
        r = s[0] if len(s) == 1 else np.linalg.eigh(s @ s.T)[1][:, -1] @ s
        rotations[a] = r = r - basis[:a] @ r @ basis[:a]
        t = x @ r
        loadings.append(t @ y / (t @ t))
        v = t @ x
        v -= basis[:a] @ v @ basis[:a]
        basis[a] = v = v / np.linalg.norm(v)
        s = s - np.outer(s @ v, v)
    return by_size(new @ rotations.T, np.array(loadings))


def sklearn_axes(solver, x, count):
    return PCA(count, svd_solver=solver, random_state=0).fit(x).components_


def numpy_axes(x, count):
    square = x.T @ x if len(x) > x.shape[1] else x @ x.T
    values, vectors = eigh(square, subset_by_index=(len(square) - count, len(square) - 1), check_finite=False)
    return (vectors.T if len(x) > x.shape[1] else (vectors / np.sqrt(values)).T @ x)[::-1]


def on_axes(find, job, x, y, new, weights):
    axes = find(x, job.ncomp)
    if job.method == "pca":
        residual, kept, press = new.copy(), np.ones(x.shape[1]), []
        for score, axis in zip((new @ axes.T).T, axes, strict=True):
            residual -= np.outer(score, axis)
            kept -= axis**2
            press.append(np.einsum("ij,ij->j", residual, residual) @ kept**-2)
        return np.array(press)
    scores, new_scores = x @ axes.T, new @ axes.T
    squares = (scores**2).sum(axis=0)
    if job.method == "lwr":
        return local_models(scores / np.sqrt(squares), y, new_scores / np.sqrt(squares))
    loadings = scores.T @ y / squares[:, None]
    order = np.argsort(-(loadings**2).sum(axis=1) * squares) if job.method == "correlationpcr" else slice(None)
    return by_size(new_scores[:, order], loadings[order])


def local_models(scores, y, new):
    predictions = np.empty((scores.shape[1], len(new), y.shape[1]))
    design = np.column_stack([np.ones(len(scores)), scores])
    for row, point in enumerate(new):
        for a, squared in enumerate(np.cumsum((scores - point).T ** 2, axis=0), 1):
            near = np.argpartition(squared, min(20 * a, len(y)) - 1)[: 20 * a]
            root = ((1 - (squared[near] / squared[near].max()) ** 1.5) ** 1.5)[:, None]
            fit = np.linalg.lstsq(design[near, : a + 1] * root, y[near] * root)[0]
            predictions[a - 1, row] = fit[0] + point[:a] @ fit[1:]
    return predictions


def numpy_mlr(job, x, y, new, weights):
    return (new @ cho_solve(cho_factor(x.T @ x, check_finite=False), x.T @ y))[None]


def sklearn_mlr(job, x, y, new, weights):
    return LinearRegression(fit_intercept=False, copy_X=False, tol=1e-14).fit(x, y).predict(new)[None]


def sklearn_closed_form(job, tests, emit):
    for row in RidgeCV([1e-14], store_cv_results=True, scoring="r2").fit(job.x, job.y).cv_results_:
        emit(row.T[None])


def numpy_cls(job, x, y, new, weights):
    return (new @ np.linalg.pinv(np.linalg.pinv(y) @ x))[None]


def peers_for(job):
    """By name: every peer that can do the job. ikpls and scikit-learn do NIPALS, which is SIMPLS only for one y."""
    narrow, direct = job.x.shape[1] <= WIDEST_GRAM, {}
    if job.method in ("pls", "nip"):
        algorithms = (1, 2) if narrow else (1,)
        fits = {f"ikpls {number}": partial(ikpls_plain, number) for number in algorithms}
        fits |= {"NumPy SIMPLS": numpy_simpls} | ({"scikit-learn": sklearn_pls} if job.weights is None else {})
        if "msc" not in job.steps:
            direct = {f"ikpls fast {number}": partial(ikpls_fast, number) for number in algorithms}
    elif job.method == "mlr":
        fits = {"NumPy": numpy_mlr, "scikit-learn": sklearn_mlr}
        direct = {"scikit-learn closed form": sklearn_closed_form} if job.cvi == "loo" else {}
    elif job.method == "cls":
        fits = {"NumPy": numpy_cls}
    else:
        solvers = ("arpack", "full", "covariance_eigh") if narrow else ("arpack", "full")
        finders = {f"scikit-learn {solver}": partial(sklearn_axes, solver) for solver in solvers} | {
            "NumPy": numpy_axes
        }
        fits = {name: partial(on_axes, find) for name, find in finders.items()}
    return direct | {name: partial(refit, fit) for name, fit in fits.items()}
