"""The methods, the options, and which option applies to which method."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from foldwise.spec.base import Count, Natural, Number, Schema, Switch, by_shape, fold_case
from foldwise.spec.splits import PcaCvi, Scheme
from foldwise.spec.steps import Preprocessing

DEFAULT_NCOMP = 20

MethodName = Literal["sim", "nip", "pcr", "correlationpcr", "mlr", "cls", "lwr", "pca"]
PLS = ("sim", "nip")
UNSIZED = ("mlr", "cls")
LINEAR = (*PLS, "pcr", "correlationpcr", *UNSIZED)
REGRESSION = (*LINEAR, "lwr")

APPLIES_TO: dict[str, tuple[str, ...]] = {
    "weights": PLS,
    "jackknife": LINEAR,
    "pcacvi": ("pca",),
    "fastpca": ("pca",),
    "lwr": ("lwr",),
    **dict.fromkeys(("discrim", "threshold", "prior", "permutations", "per_response"), REGRESSION),
}


def _method(value: Any) -> Any:
    return "sim" if fold_case(value) == "pls" else fold_case(value)


def _per_class(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else _empty_is_default(value)


def _empty_is_default(value: Any) -> Any:
    return None if isinstance(value, list | tuple) and not value else fold_case(value)


Method = Annotated[MethodName, BeforeValidator(_method, json_schema_input_type=Literal["pls", MethodName])]
_PerClass = BeforeValidator(_per_class, json_schema_input_type=float | list[float] | None)
_Weights = Annotated[
    Annotated[Literal["hist"], Tag("<scalar>")] | Annotated[list[Annotated[Number, Field(ge=0)]], Tag("<list>")],
    Discriminator(
        by_shape, custom_error_type="weights_form", custom_error_message='Give "hist" or one weight for each row'
    ),
]


class Lwr(Schema):
    """Locally weighted regression."""

    minimumpts: Count = 20
    """The fewest neighbours in a local model."""
    ptsperterm: Natural = 20
    """Neighbours for each component; 0 uses `minimumpts` at every size."""
    algorithm: Annotated[Literal["globalpcr", "pcr", "pls"], BeforeValidator(fold_case)] = "globalpcr"
    """The local model: regression on the global scores, or a local PCR or PLS of the variables."""
    alpha: Annotated[Number, Field(ge=0, le=1)] = 0
    """The share of the distance that is measured in y. One y column only."""
    iter: Annotated[Count, Field(le=100)] = 5
    """Passes when `alpha` is above 0."""


class Options(Schema):
    """The options of `crossval`. One that is changed from its default, and cannot apply to the method, is refused."""

    preprocessing: Preprocessing = 1
    """0 for none, 1 to centre, 2 to autoscale; or `[x steps, y steps]`; or `{"x": [...], "y": [...]}`."""
    seed: Natural = 0
    """The source of all randomness, so that a job repeats exactly."""
    weights: Annotated[_Weights | None, BeforeValidator(_empty_is_default)] = None
    """PLS only: a weight for each row, or `hist` to even out the distribution of y."""
    jackknife: Switch = False
    """Return each subset's regression vectors (`reg`) and their standard errors."""
    rmsec: Switch = True
    """Return the error of calibration."""
    discrim: Switch = False
    """Treat y as classes. Booleans and class names imply it."""
    threshold: Annotated[list[Number] | None, _PerClass] = None
    """A row is in a class when its prediction exceeds this: one number, or one for each class. Default: automatic."""
    prior: Annotated[list[Annotated[Number, Field(gt=0, lt=1)]] | None, _PerClass] = None
    """For the automatic threshold, the chance that a future row is in each class. Default: 0.5."""
    pcacvi: PcaCvi = Scheme(method="loo")
    """PCA only: the groups of variables that are predicted from the others."""
    fastpca: Switch = True
    """PCA only: use the closed form for single variables. It changes the speed, not the answer."""
    lwr: Lwr = Lwr()
    """LWR only."""
    permutations: Natural = 0
    """Reruns with y shuffled, to test the model against chance."""
    per_response: Switch = False
    """Give each y column its own model, over the rows where it is known. y may then hold null."""
    display: Switch = True
    """Add `summary`, the table that a terminal shows."""
    plots: Switch = True
    """Add the link to the plot of RMSECV and RMSEC."""
    structureoutput: Switch = True
    """Off, the result is the array `[press, cumpress, rmsecv, rmsec, cvpred, misclassed]`."""
