"""PCA: each group of a test row's variables is predicted from the others."""

import numpy as np

from tests.refit.linear import principal_axes

UNSEEN = 1e-10  # loadings have unit length, so a direction this faint in the other variables is absent from them


def variable_groups(pcacvi, columns):
    variables = np.arange(columns)
    if pcacvi[0] == "vet":
        return [variables[first :: pcacvi[1]] for first in range(pcacvi[1])]
    return np.array_split(variables, {"loo": columns, "con": pcacvi[-1]}[pcacvi[0]])


def replacement_errors(x, rows, ncomp, pcacvi):
    """Errors in `rows` of the model of the calibration rows x: rows × variables × sizes."""
    axes = principal_axes(x)[2]
    errors = np.empty((*rows.shape, ncomp))
    for a in range(ncomp):
        loadings = axes[:, : a + 1]
        for group in variable_groups(pcacvi, x.shape[1]):
            u, s, vt = np.linalg.svd(np.delete(loadings, group, axis=0), full_matrices=False)
            seen = s > UNSEEN
            scores = np.delete(rows, group, axis=1) @ u[:, seen] / s[seen] @ vt[seen]
            errors[:, group, a] = scores @ loadings[group].T - rows[:, group]
    return errors


def reconstruction_errors(x, ncomp):
    axes = principal_axes(x)[2]
    return np.stack([x @ axes[:, :a] @ axes[:, :a].T - x for a in range(1, ncomp + 1)], axis=-1)
