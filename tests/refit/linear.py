"""The linear methods. Each takes preprocessed x (n × N) and y (n × Ny), and gives coefficients, sizes × N × Ny."""

import numpy as np

ROUNDING = 1e-13  # a singular value below this share of the largest is not rank
norm = np.linalg.norm


def principal_axes(x):
    """The singular value decomposition u, s, v of x, less the components that are only rounding."""
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    real = s > ROUNDING * s[0]
    return u[:, real], s[real], vt[real].T


def accumulate(terms, ncomp, x, y):
    """Coefficients at each size from each component's term. When the terms run out, the last model stands."""
    missing = [np.zeros((x.shape[1], y.shape[1]))] * (ncomp - len(terms))
    return np.cumsum(terms + missing, axis=0).astype(float)


def _pls(x, y, ncomp, simpls):
    """PLS in extended precision, deflating both blocks.

    NIPALS takes as its weights the direction of greatest covariance between the deflated blocks. SIMPLS takes it among
    the directions that are orthogonal to the earlier loadings.
    """
    rank, floor = len(principal_axes(x)[1]), ROUNDING / 100 * norm(y)
    x, y = x.astype(np.longdouble), y.astype(np.longdouble)
    rotations, loadings, basis = (np.zeros((x.shape[1], 0), np.longdouble) for _ in range(3))
    terms = []
    for _ in range(min(ncomp, rank)):
        covariance = _orthogonal_to(basis, x.T @ y)
        if norm(covariance) <= floor * norm(x):
            break
        _, _, vt = np.linalg.svd((covariance / norm(covariance)).astype(float), full_matrices=False)
        w = covariance @ vt[0]
        t = x @ w
        p, q = x.T @ t / (t @ t), y.T @ t / (t @ t)
        r = w - rotations @ (loadings.T @ w)  # gives t from the undeflated x
        x, y = x - np.outer(t, p), y - np.outer(t, q)
        rotations, loadings = np.column_stack([rotations, r]), np.column_stack([loadings, p])
        if simpls:
            v = _orthogonal_to(basis, p)
            basis = np.column_stack([basis, v / norm(v)])
        terms.append(np.outer(r, q))
    return accumulate(terms, ncomp, x, y)


def _orthogonal_to(basis, values):
    for _ in range(2):
        values = values - basis @ (basis.T @ values)
    return values


def sim(x, y, ncomp):
    return _pls(x, y, ncomp, simpls=True)


def nip(x, y, ncomp):
    return _pls(x, y, ncomp, simpls=False)


def _pcr(x, y, ncomp, reorder):
    u, s, v = principal_axes(x)
    explained = u.T[:ncomp] @ y
    order = np.argsort(-(explained**2).sum(axis=1), kind="stable") if reorder else range(len(explained))
    return accumulate([np.outer(v[:, a] / s[a], explained[a]) for a in order], ncomp, x, y)


def pcr(x, y, ncomp):
    return _pcr(x, y, ncomp, reorder=False)


def correlationpcr(x, y, ncomp):
    return _pcr(x, y, ncomp, reorder=True)


def pinv(x):
    u, s, v = principal_axes(x)
    return v / s @ u.T


def mlr(x, y, _ncomp):
    # A unique solution does not depend on the columns' units, and is found best with columns of one length.
    lengths = norm(x, axis=0)
    if lengths.all() and len(principal_axes(x / lengths)[1]) == x.shape[1]:
        return (pinv(x / lengths) @ y / lengths[:, None])[None]
    return (pinv(x) @ y)[None]


def cls(x, y, _ncomp):
    return pinv(pinv(y) @ x)[None]


LINEAR = {fit.__name__: fit for fit in (sim, nip, pcr, correlationpcr, mlr, cls)} | {"pls": sim}
