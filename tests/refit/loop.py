"""The loop over subsets, and the outputs in their documented layouts."""

from dataclasses import dataclass

import numpy as np

from tests.refit.classes import class_columns, error_rates, thresholds
from tests.refit.linear import LINEAR
from tests.refit.lwr import predict_lwr
from tests.refit.pca import reconstruction_errors, replacement_errors
from tests.refit.preprocessing import chains, preprocess_x, preprocess_y


@dataclass(frozen=True)
class Refit:
    press: np.ndarray  # (Ny·S) × A
    cumpress: np.ndarray  # Ny × A
    rmsecv: np.ndarray  # Ny × A
    rmsec: np.ndarray  # Ny × A
    cvpred: np.ndarray | None = None  # M × Ny × A
    reg: np.ndarray | None = None  # (A·Ny) × N × S
    misclassed: np.ndarray | None = None  # Ny × 2 × A


def refit(x, y, method, cvi, ncomp, *, preprocessing=1, variables=None, **options):
    """Cross-validate by brute force. `cvi` is a code for each row, or a row of such codes for each iteration."""
    cvi = np.atleast_2d(cvi)
    used = cvi[0] != 0
    x, cvi = np.asarray(x, float)[used], cvi[:, used]
    x_steps, y_steps = chains(preprocessing)
    axis = np.arange(x.shape[1]) if variables is None else np.asarray(variables)
    if method == "pca":
        return _refit_pca(x, cvi, ncomp, x_steps, axis, options.get("pcacvi", ["loo"]))

    y = np.asarray(y).reshape(len(used), -1)[used]
    discriminant = options.get("discrim") or y.dtype.kind in "bU"
    y = class_columns(y) if discriminant else y.astype(float)

    def fit(calibration, wanted):
        """Predictions, M × Ny × A, for at least the wanted rows, and the coefficients, A × N × Ny."""
        weights = _weights(options.get("weights"), y, used, calibration)
        xp, kept = preprocess_x(x_steps, x, calibration, weights, axis)
        yp, offset, scale = preprocess_y(y_steps, y, calibration, weights)
        if method == "lwr":
            predicted, reg = np.full((*y.shape, ncomp), np.nan), None
            local = options.get("lwr", {})
            predicted[wanted] = predict_lwr(xp[calibration], yp[calibration], xp[wanted], ncomp, **local)
        else:
            root = np.sqrt(weights)[:, None]
            coefficients = LINEAR[method](xp[calibration] * root, yp[calibration] * root, ncomp)
            predicted = (xp @ coefficients).transpose(1, 2, 0)
            reg = np.zeros((len(coefficients), x.shape[1], y.shape[1]))
            reg[:, kept] = coefficients
        return predicted * np.reshape(scale, (-1, 1)) + np.reshape(offset, (-1, 1)), reg

    rows, predictions, press, regs, assigned = [], [], [], [], []
    for calibration, test in subsets(cvi):
        predicted, reg = fit(calibration, test | calibration if discriminant else test)
        rows.append(np.flatnonzero(test))
        predictions.append(predicted[test])
        press.append(((predicted[test] - y[test, :, None]) ** 2).sum(axis=0))
        regs.append(reg)
        if discriminant:
            limits = thresholds(predicted[calibration], y[calibration], options.get("threshold"), options.get("prior"))
            assigned.append(predicted[test] > limits)

    rows, predictions, press = np.concatenate(rows), np.concatenate(predictions), np.stack(press, axis=1)
    cvpred = np.full((len(used), *predictions.shape[1:]), np.nan)
    for row in np.unique(rows):
        cvpred[np.flatnonzero(used)[row]] = predictions[rows == row].mean(axis=0)
    everyone = cvi[0] != -2
    return Refit(
        press=np.concatenate(press),
        cumpress=press.sum(axis=1),
        rmsecv=np.sqrt(press.sum(axis=1) / len(rows)),
        rmsec=np.sqrt(((fit(everyone, everyone)[0] - y[:, :, None])[everyone] ** 2).mean(axis=0)),
        cvpred=cvpred,
        reg=None if method == "lwr" else np.concatenate(np.transpose(regs, (1, 3, 2, 0))),
        misclassed=error_rates(np.concatenate(assigned), y[rows]) if discriminant else None,
    )


def subsets(cvi):
    """Masks of the calibration rows and the test rows of each subset of each iteration."""
    for codes in cvi:
        for code in np.unique(codes[codes > 0]) if (codes > 0).any() else [-2]:
            test = (codes == code) | (codes == -2)
            yield ~test, test


def _weights(given, y, used, calibration):
    if given is None:
        return np.ones(calibration.sum())
    if not isinstance(given, str):
        return np.asarray(given, float)[used][calibration]
    shares = []
    for column in y[calibration].T:
        # numpy.histogram's bins, but for which way a value rounds when it lies on an edge.
        bins = np.minimum(((column - column.min()) / (np.ptp(column) or 1) * 10).astype(int), 9)
        shares.append(1 / np.bincount(bins)[bins])
    return np.mean(shares, axis=0)


def _refit_pca(x, cvi, ncomp, steps, axis, pcacvi):
    def treated(calibration):
        return preprocess_x(steps, x, calibration, np.ones(calibration.sum()), axis)[0]

    errors = []
    for calibration, test in subsets(cvi):
        xp = treated(calibration)
        errors.append(replacement_errors(xp[calibration], xp[test], ncomp, pcacvi))
    press = np.array([(error**2).sum(axis=(0, 1)) for error in errors])
    everyone = cvi[0] != -2
    residuals = reconstruction_errors(treated(everyone)[everyone], ncomp)
    return Refit(
        press=press,
        cumpress=press.sum(axis=0)[None],
        rmsecv=np.sqrt((np.concatenate(errors) ** 2).mean(axis=(0, 1)))[None],
        rmsec=np.sqrt((residuals**2).mean(axis=(0, 1)))[None],
    )
