"""Data for the benchmarks: simulated spectra, and real sets where the reference folder has them."""

import numpy as np

from tests.reference_data import REFERENCE, dataset

CONSTITUENTS = 30


def spectra(rows, variables, responses=1, seed=0):
    """Mixtures of overlapping bands, with a varying baseline and white noise; y is noisy concentrations."""
    rng = np.random.default_rng(seed)
    axis = np.linspace(0, 1, variables)
    centres, widths = rng.uniform(0, 1, (CONSTITUENTS, 3, 1)), rng.uniform(0.01, 0.08, (CONSTITUENTS, 3, 1))
    pure = np.exp(-0.5 * ((axis - centres) / widths) ** 2).sum(axis=1)
    amounts = rng.normal(1, 0.3, (rows, CONSTITUENTS))
    x = rng.normal(0, 2e-3, (rows, variables))
    x += np.hstack([amounts * 0.88 ** np.arange(CONSTITUENTS), rng.normal(1, 0.1, (rows, 1))]) @ np.vstack([pure, axis])
    return x, amounts[:, 1 : 1 + responses] + rng.normal(0, 0.01, (rows, responses))


def shootout():
    """655 tablets × 650 wavelengths and their assay (IDRC shoot-out 2002), or simulated spectra of that shape."""
    if not REFERENCE.is_dir():
        return spectra(655, 650)
    x, y, *_ = dataset("shootout1")
    return x, y[:, 2:].copy()


def corn():
    """80 samples × 700 wavelengths and 4 constituents (Cargill), or simulated spectra of that shape."""
    return dataset("corn")[:2] if REFERENCE.is_dir() else spectra(80, 700, 4)
