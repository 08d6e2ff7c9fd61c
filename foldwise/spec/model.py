"""The portable model document."""

from typing import Annotated, Final, Literal, Self

from pydantic import Field, StrictBool, model_validator

from foldwise.spec.base import Count, Label, Number, Schema
from foldwise.spec.decisions import LEVELS
from foldwise.spec.options import LINEAR, UNSIZED, Lwr, Method
from foldwise.spec.steps import Chains

MODEL_FORMAT: Final = 1

Vector = list[Number]
Matrix = list[Vector]


class Learned(Schema):
    """What one preprocessing step learned from the calibration rows. Steps that learn nothing have no values."""

    mean: Vector | None = None
    """Column means: subtracted by a centring or scaling step, the reference spectrum of `msc` and `emsc`."""
    gain: Vector | None = None
    """What each centred column is multiplied by: 1 / its scale, or 0 for a constant column."""


class Neighbours(Schema):
    """The preprocessed calibration rows, which an LWR model needs in order to predict."""

    x: Matrix
    """Rows × components for `globalpcr`, which needs only the scores; else rows × kept variables."""
    y: Matrix
    """Rows × responses."""


class NewRowLimits(Schema):
    """Limits for rows that had no part in the calibration. Each is sizes × 2: the 95% limit, then the 99%."""

    t2: Matrix
    """For Hotelling's T²."""
    q: Matrix
    """For Q."""


class Fit(Schema):
    """One calibration. For a preprocessed row x: scores t = x R', reconstruction t P, prediction t Q."""

    rows: Count
    """Number of calibration rows."""
    x_steps: list[Learned]
    """One entry for each step of `preprocessing.x`."""
    y_mean: Vector
    """Added to each prediction, last."""
    y_scale: Vector
    """Multiplies each prediction, first."""
    rotations: Matrix
    """R: components × kept variables. A component beyond the data's rank is all zeros."""
    loadings: Matrix
    """P: components × kept variables."""
    y_loadings: Matrix
    """Q: components × responses."""
    score_variances: list[Annotated[Number, Field(ge=0)]]
    """The variance of each component's calibration scores."""
    limits: NewRowLimits
    """What `predict` judges new rows by. It has a row for each size, up to this calibration's own."""
    thresholds: Matrix | None = None
    """Discriminant mode: classes × sizes."""
    neighbours: Neighbours | None = None
    """LWR only."""


class Equation(Schema):
    """y = x · coefficients' + intercept, for x and y as measured."""

    coefficients: Matrix
    """Responses × variables."""
    intercept: Vector
    """One for each response."""


class Detail(Schema):
    """The errors of the latest cross-validation of this model."""

    rmsecv: list[list[Number | None]]
    """Responses × sizes."""
    rmsec: list[list[Number | None]] | None
    """Responses × sizes."""


class ModelDocument(Schema):
    """A model on all calibration rows, with all that is needed to apply it or to validate it again."""

    format: Literal[1]
    """The version of this document's layout."""
    method: Method
    """The method that was fitted."""
    ncomp: Count
    """The model's size. Its leading components are the smaller models."""
    n_variables: Count
    """Columns of x that the model takes."""
    variables: list[Label] | None
    """Their names, or their positions on the axis."""
    responses: list[Label] | None
    """Names of the y columns."""
    classes: list[Label] | None
    """Discriminant mode: the class of each y column."""
    exclusive: StrictBool
    """Whether y was classes, with each row in just one."""
    preprocessing: Chains
    """Every step, in order."""
    lwr: Lwr | None
    """LWR only: how the local models are made."""
    coefficients: Matrix | None
    """Responses × variables at `ncomp`, in preprocessed units; null for `pca` and `lwr`."""
    raw: Equation | None
    """The same in measured units, where every step is linear."""
    fits: Annotated[list[Fit], Field(min_length=1)]
    """One calibration, or one for each y column under `per_response`."""
    detail: Detail
    """Cross-validation figures."""

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        responses = sum(len(fit.y_mean) for fit in self.fits)
        if (responses == 0) != (self.method == "pca"):
            raise ValueError("a pca model has no responses, and every other model has some")
        if (self.lwr is None) == (self.method == "lwr"):
            raise ValueError("lwr must be given for an lwr model, and for no other")
        if (self.coefficients is None) == (self.method in LINEAR):
            raise ValueError("coefficients must be given for every model but pca and lwr")
        _check_shape("variables", self.variables, self.n_variables)
        _check_shape("responses", self.responses, responses)
        _check_shape("classes", self.classes, responses)
        _check_shape("coefficients", self.coefficients, responses, self.n_variables)
        if self.raw:
            _check_shape("raw.coefficients", self.raw.coefficients, responses, self.n_variables)
            _check_shape("raw.intercept", self.raw.intercept, responses)
        if max(len(fit.limits.t2) for fit in self.fits) != self.ncomp or (self.method in UNSIZED and self.ncomp > 1):
            raise ValueError("ncomp must be the largest number of rows in fits.limits, and 1 for mlr and cls")
        if len(self.fits) > 1 and any(len(fit.y_mean) != 1 for fit in self.fits):
            raise ValueError("where there are several fits, each must have one response")
        for fit in self.fits:
            self._check_fit(fit)
        return self

    def _check_fit(self, fit: Fit) -> None:
        sizes = max(1, len(fit.limits.t2))
        components = len(fit.rotations) if self.method in UNSIZED else sizes
        width, responses = len(fit.rotations[0]) if fit.rotations else 0, len(fit.y_mean)
        _check_shape("fits.x_steps", fit.x_steps, len(self.preprocessing.x or []))
        _check_shape("fits.y_scale", fit.y_scale, responses)
        _check_shape("fits.rotations", fit.rotations, components, width)
        _check_shape("fits.loadings", fit.loadings, components, width)
        _check_shape("fits.y_loadings", fit.y_loadings, components, responses)
        _check_shape("fits.score_variances", fit.score_variances, components)
        _check_shape("fits.thresholds", fit.thresholds, responses, sizes)
        _check_shape("fits.limits.t2", fit.limits.t2, sizes, len(LEVELS))
        _check_shape("fits.limits.q", fit.limits.q, sizes, len(LEVELS))
        if (fit.thresholds is None) != (self.classes is None) or (fit.neighbours is None) != (self.lwr is None):
            raise ValueError("fits.thresholds goes with classes, and fits.neighbours with lwr")
        if fit.neighbours and self.lwr:
            scores_only = self.lwr.algorithm == "globalpcr"
            _check_shape("fits.neighbours.x", fit.neighbours.x, fit.rows, components if scores_only else width)
            _check_shape("fits.neighbours.y", fit.neighbours.y, fit.rows, responses)


def _check_shape(name: str, value: object, rows: int, columns: int | None = None) -> None:
    if not isinstance(value, list):
        return
    if len(value) != rows or (columns is not None and any(len(row) != columns for row in value)):
        raise ValueError(f"{name} must have " + (f"{rows} entries" if columns is None else f"{rows} rows of {columns}"))
