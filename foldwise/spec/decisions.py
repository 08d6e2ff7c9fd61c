"""The fields of a result that lead from an error curve to a decision. e is a test prediction less its y."""

from typing import Literal

from foldwise.spec.base import Label, Schema

Values = list[float | None]
Table = list[Values]

LEVELS = (0.95, 0.99)
Reason = Literal["t2", "q", "studentised"]
Shuffle = Literal["rows", "between_groups", "within_groups"]


class Statistics(Schema):
    """Figures of merit, pooled over every test prediction. Each is Ny × A unless it says otherwise."""

    q2: Table
    """1 - `msecv` / the variance of y. It may be negative."""
    r2cv: Table
    """The squared correlation of y and its predictions."""
    bias: Table
    """The mean of e."""
    sep: Table
    """The standard deviation of e."""
    rpd: Table
    """The standard deviation of y, over `sep`."""
    slope: Table
    """The slope of y on its predictions."""
    msecv: Table
    """`rmsecv` squared."""
    baseline: Values
    """Ny: the RMSECV of size 0, which predicts each subset's calibration mean."""
    accuracy: Values | None
    """Discriminant mode, A: the share of test predictions that put the row in the right class."""


class Selection(Schema):
    """The size that each rule picks for each y column, where 0 is the mean alone."""

    minimum: list[int]
    """Ny: the smallest size with the lowest RMSECV."""
    one_sigma: list[int] | None
    """Ny: the smallest size within one standard error of the lowest RMSECV. Null for `pca`."""
    randomization: list[int] | None
    """Ny: the smallest size that van der Voet's test does not find worse than the best, at 1%. Null for `pca`."""
    suggested: int
    """One size for the model, at least 1: the largest `one_sigma`; for classes, that of the lowest class error."""
    per_response: list[int] | None
    """With that option, Ny: the size suggested for each column's own model. `suggested` is the largest."""


class Jackknife(Schema):
    """Tests of the coefficients, each (A·Ny) × N with the rows of `reg`."""

    se: Table
    """The standard error, in preprocessed units."""
    t: Table
    """The coefficient of the model on all rows, over `se`."""
    p: Table
    """The two-sided chance of such a t if the coefficient were 0."""
    df: list[int]
    """Ny: the degrees of freedom, one less than the subsets of an iteration."""


class Limits(Schema):
    """Each is the 95% limit, then the 99% limit; null where there are too few rows to set one."""

    t2: Values
    """For Hotelling's T²."""
    q: Values
    """For Q."""


class CalibrationLimits(Limits):
    """The limits for calibration rows: 95%, then 99%; null where there are too few rows to set one."""

    leverage: Values
    """The leverage of a row at the T² limit."""
    studentised: Values | None
    """For the absolute studentised residual. Null for `pca`."""


class Flagged(Schema):
    """A calibration row beyond a 99% limit. It stays in the model."""

    row: int
    """Its index, from 0."""
    sample: Label | None
    """Its name."""
    reasons: list[Reason]
    """The limits that it passes."""


class Diagnostics(Schema):
    """The model on all calibration rows, at the suggested size. A row outside the calibration has null."""

    ncomp: int
    """The size."""
    t2: Values
    """M: Hotelling's T², the squared distance from the centre within the model."""
    q: Values
    """M: the sum of squares of preprocessed x that the model leaves."""
    leverage: Values
    """M: the row's pull on its own prediction."""
    studentised: Table | None
    """M × Ny: `fitted` less y, over its standard error. Null for `pca`."""
    limits: CalibrationLimits
    """The 95% and 99% limits."""
    flagged: list[Flagged]
    """The rows beyond a 99% limit."""
    vip: Values | None
    """PLS only, N: variable importance in projection. Its mean square over the variables in use is 1."""
    fitted: Table | None
    """M × Ny: the model's predictions of its own calibration rows. Null for `pca`."""
    coefficients: Table | None
    """Ny × N, in preprocessed units. Null for `pca` and `lwr`."""
    scores: Table
    """M × 2: the scores on the first two components; the second is null if A is 1."""


class Permutation(Schema):
    """The job run again with y shuffled."""

    runs: int
    """B: the number of reruns."""
    shuffled: Shuffle | Literal["mixed"]
    """What was shuffled. `mixed`: under `per_response`, some columns between groups and some within."""
    p: Table
    """Ny × A: (1 + the reruns with an RMSECV at least as low) / (B + 1)."""
    rmsecv: Table
    """Ny × B: the RMSECV of each rerun at the suggested size."""
