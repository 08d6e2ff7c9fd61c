"""What every method gives for a batch of subsets."""

from dataclasses import dataclass

from foldwise.core.arrays import Floats

TOLERANCE = 1e-7
"""The largest error estimate that is accepted: a tenth of the promised 1e-6 of the spread of y."""


@dataclass(frozen=True)
class Components:
    """Scores are x R', and each component adds its score times its row of Q to the prediction."""

    rotations: Floats
    """R: F × K × dimension. Zero for a component that the subset does not have."""
    y_loadings: Floats
    """Q: F × K × Ny."""
    squares: Floats | None
    """F × K: the sum of squares of the calibration scores. None where the components do not stand for sizes."""
    error: Floats
    """F: an estimate of the relative rounding error."""
    deficient: bool = False
    """A least-squares problem had many solutions."""
    held_scores: Floats | None = None
    """F × K × t, for `Batch.test_scores`, if the products gave them on the way."""
