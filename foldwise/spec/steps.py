"""Preprocessing: the steps, their parameters, and the three ways to write a pair of chains."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from foldwise.spec.base import Count, Natural, Number, Schema, Switch, by_shape, fold_case
from foldwise.spec.errors import quote

SCALINGS = ("center", "autoscale", "pareto")
PolynomialOrder = Annotated[Natural, Field(le=10)]


class Plain(Schema):
    """A step without parameters."""

    name: Literal["center", "autoscale", "pareto", "snv", "msc", "log10", "absorbance"]
    """The step. `mean center` is another name for `center`."""


class Emsc(Schema):
    """Multiplicative scatter correction with a polynomial baseline."""

    name: Literal["emsc"]
    """The step."""
    order: PolynomialOrder = 2
    """Degree of the baseline."""


class Savgol(Schema):
    """Savitzky-Golay smoothing or derivative, per variable, with polynomial edges."""

    name: Literal["savgol"]
    """The step. `smooth` is another name; `derivative` is the same with `deriv` 1."""
    width: Count = 15
    """Variables in the window: an odd number."""
    order: PolynomialOrder = 2
    """Degree of the local polynomial."""
    deriv: Natural = 0
    """Order of the derivative."""

    @model_validator(mode="after")
    def _window_fits(self) -> Self:
        if self.width % 2 == 0 or self.width <= self.order:
            raise ValueError(f"width is {self.width}, and must be odd and above the order, {self.order}")
        if self.deriv > self.order:
            raise ValueError(f"deriv is {self.deriv}, and must be at most the order, {self.order}")
        return self


class Detrend(Schema):
    """Remove each row's polynomial baseline."""

    name: Literal["detrend"]
    """The step."""
    order: PolynomialOrder = 1
    """Degree of the baseline."""


class Normalize(Schema):
    """Divide each row by its norm."""

    name: Literal["normalize"]
    """The step."""
    norm: Annotated[Literal[1, 2, "inf"], BeforeValidator(fold_case)] = 1
    """Sum of absolute values, length, or largest absolute value."""


class Select(Schema):
    """Keep part of the variable axis."""

    name: Literal["select"]
    """The step."""
    ranges: Annotated[list[tuple[Number, Number]], Field(min_length=1, max_length=10_000)]
    """Inclusive `[from, to]` pairs, in the units of `variables` if those are numbers, else in positions from 0."""


_ALIASES: dict[str, dict[str, Any]] = {
    "mean center": {"name": "center"},
    "smooth": {"name": "savgol"},
    "derivative": {"name": "savgol", "deriv": 1},
}
AnyStep = Plain | Emsc | Savgol | Detrend | Normalize | Select
_NAMES = sorted(
    [*_ALIASES, *(name for step in get_args(AnyStep) for name in get_args(step.model_fields["name"].annotation))]
)


def _expand_step(value: Any) -> Any:
    if isinstance(value, str):
        value = {"name": value}
    if not (isinstance(value, dict) and isinstance(value.get("name"), str)):
        return value
    name = fold_case(value["name"])
    if name not in _NAMES:
        raise ValueError(f"{quote(name)} is not a step; give one of {', '.join(_NAMES)}")
    alias = _ALIASES.get(name, {"name": name})
    return {**alias, **value, "name": alias["name"]}


Step = Annotated[
    AnyStep, Field(discriminator="name"), BeforeValidator(_expand_step, json_schema_input_type=str | AnyStep)
]
Chain = Annotated[list[Step], Field(max_length=20)]


class Chains(Schema):
    """Steps for each block, run in order and learned from each subset's calibration rows."""

    x: Chain | None = None
    """Steps for x. Absent, the block is centred; an empty list leaves it alone."""
    y: Chain | None = None
    """Steps for y: `center` or `autoscale`. Absent, the block is centred; an empty list leaves it alone."""
    center: Switch = True
    """Add `center` to a chain that does not end in `center`, `autoscale` or `pareto`."""

    @model_validator(mode="after")
    def _y_is_only_scaled(self) -> Self:
        for step in self.y or []:
            if step.name not in ("center", "autoscale"):
                raise ValueError(f"y takes center and autoscale only, not {step.name}")
        return self


def _expand_pair(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give 0, 1, 2 or chains of steps")
    if not isinstance(value, list | tuple):
        return value
    # ["snv", "autoscale"] looks like one chain, and must not be taken for an x step and a y step.
    if len(value) != 2 or not (isinstance(value[0], list | tuple) or _is_scaling(value[0])):
        raise ValueError('a list means [x steps, y steps]; for steps on x alone write {"x": [...]}')
    return {block: steps if by_shape(steps) == "<list>" else [steps] for block, steps in zip("xy", value, strict=True)}


def _is_scaling(value: Any) -> bool:
    step = _expand_step(value)
    return isinstance(step, dict) and step.get("name") in SCALINGS


Preprocessing = Annotated[
    Annotated[Literal[0, 1, 2], Tag("<scalar>")] | Annotated[Chains, Tag("<object>")],
    Discriminator(by_shape),
    BeforeValidator(_expand_pair, json_schema_input_type=Literal[0, 1, 2] | Chains | tuple[Chain | Step, Chain | Step]),
]


def resolve_chains(preprocessing: int | Chains) -> tuple[list[AnyStep], list[AnyStep]]:
    """The steps that will run on x and on y, with the implied centring written out."""
    center = Plain(name="center")
    if isinstance(preprocessing, int):
        steps: list[list[AnyStep]] = [[], [center], [Plain(name="autoscale")]]
        return steps[preprocessing], steps[preprocessing]

    def complete(chain: list[AnyStep] | None) -> list[AnyStep]:
        if chain is None:
            return [center]
        return [*chain, center] if chain and preprocessing.center and chain[-1].name not in SCALINGS else chain

    return complete(preprocessing.x), complete(preprocessing.y)
