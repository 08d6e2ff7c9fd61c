"""Preprocessing: all rows are treated with what the calibration rows teach."""

import numpy as np
from scipy.signal import savgol_filter

CONSTANT = 1e-14  # a spread below this share of a column's size is rounding
SCALE_POWERS = {"center": 0, "pareto": 0.5, "autoscale": 1}
ALIASES = {
    "mean center": {"name": "center"},
    "smooth": {"name": "savgol"},
    "derivative": {"name": "savgol", "deriv": 1},
}


def chains(preprocessing):
    """The x steps and the y steps, each step a dict, from any way of writing the option."""
    if isinstance(preprocessing, int):
        preprocessing = [[[], ["center"], ["autoscale"]][preprocessing]] * 2
    if isinstance(preprocessing, list):
        preprocessing = dict(zip("xy", preprocessing, strict=True))
    return [_chain(preprocessing.get(block, ["center"]), preprocessing.get("center", True)) for block in "xy"]


def _chain(written, center):
    steps = [{"name": step} if isinstance(step, str) else step for step in written]
    steps = [step | ALIASES.get(step["name"], {}) | {k: v for k, v in step.items() if k != "name"} for step in steps]
    if steps and center and steps[-1]["name"] not in SCALE_POWERS:
        steps.append({"name": "center"})
    return steps


def preprocess_x(steps, x, calibration, weights, axis):
    """All rows of x, treated with what the calibration rows teach, and the indices of the columns that are left."""
    kept = np.arange(x.shape[1])
    for step in steps:
        if step["name"] == "select":
            inside = np.any([(axis[kept] >= min(ends)) & (axis[kept] <= max(ends)) for ends in step["ranges"]], axis=0)
            x, kept = x[:, inside], kept[inside]
        elif step["name"] in SCALE_POWERS:
            x, _, _ = _scale(x, calibration, weights, step["name"])
        else:
            x = _treat_rows(x, x[calibration].mean(axis=0), **step)
    return x, kept


def preprocess_y(steps, y, calibration, weights):
    """All rows of y, treated, with the offset and scale that undo it: y = treated * scale + offset."""
    offset, scale = 0.0, 1.0
    for step in steps:
        y, mean, divisor = _scale(y, calibration, weights, step["name"])
        offset, scale = offset + scale * mean, scale * divisor
    return y, offset, scale


def _scale(x, calibration, weights, name):
    # Taking the median out first keeps the digits of a small spread on a large offset.
    median = np.median(x[calibration][weights > 0], axis=0)
    rest = np.average(x[calibration] - median, axis=0, weights=weights)
    centred, n = x - median - rest, len(weights)
    sd = np.sqrt(np.average(centred[calibration] ** 2, axis=0, weights=weights) * n / max(n - 1, 1))
    constant = sd <= CONSTANT * np.abs(median)
    if name == "center":
        return centred, median + rest, 1.0
    divisor = np.where(constant, 0, sd ** SCALE_POWERS[name])
    return centred / np.where(constant, np.inf, divisor), median + rest, divisor


def _treat_rows(x, reference, name, **given):
    match name:
        case "snv":
            return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True)
        case "msc":
            return _correct_scatter(x, reference, 0)
        case "emsc":
            return _correct_scatter(x, reference, given.get("order", 2))
        case "savgol":
            return savgol_filter(x, given.get("width", 15), given.get("order", 2), given.get("deriv", 0), mode="interp")
        case "detrend":
            baseline = _polynomials(x.shape[1], given.get("order", 1))
            return x - (baseline @ np.linalg.lstsq(baseline, x.T)[0]).T
        case "normalize":
            return x / np.linalg.norm(x, float(given.get("norm", 1)), axis=1, keepdims=True)
        case "log10":
            return np.log10(x)
        case "absorbance":
            return -np.log10(x)
    raise ValueError(name)


def _polynomials(columns, order):
    return np.vander(np.linspace(-1, 1, columns), order + 1)


def _correct_scatter(x, reference, order):
    """Fit each row as slope * reference + baseline; take the baseline away and divide by the slope."""
    baseline, size = _polynomials(x.shape[1], order), np.abs(reference).max()
    fitted = np.linalg.lstsq(np.column_stack([reference / size, baseline]), x.T)[0]
    return (x - (baseline @ fitted[1:]).T) / (fitted[0] / size)[:, None]
