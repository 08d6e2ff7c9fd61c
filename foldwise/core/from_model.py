"""A request that gives a model in place of a method, as the plain request that it stands for."""

from typing import Any

from foldwise.core.chains import plan_chain
from foldwise.core.scaling import POWERS
from foldwise.core.steps import SCATTER
from foldwise.spec.errors import InputError, quote
from foldwise.spec.model import ModelDocument
from foldwise.spec.request import Request
from foldwise.spec.steps import resolve_chains


def expand_model(request: Request, width: int, responses: int) -> Request:
    model, options = request.model, request.options
    if model is None:
        return request
    if request.method is not None:
        raise _conflict("method", "is given as well as model, which has its own")
    check_variables(model.n_variables, model.variables, width, request.variables)
    check_model(model)
    expected = sum(len(fit.y_mean) for fit in model.fits)
    if responses != expected and not (model.classes and responses == 1):
        message = f"y has {responses} columns, and the model has {expected}; give the columns that it was built for."
        raise InputError("model_mismatch", message, field="y", limit=expected)
    if request.ncomp is not None and request.ncomp < model.ncomp:
        raise _conflict("ncomp", f"is {request.ncomp}, below the model's own size of {model.ncomp}")
    given = options.model_fields_set
    blocks = 1 if model.method == "pca" else 2
    theirs, ours = (resolve_chains(source.preprocessing)[:blocks] for source in (model, options))
    if "preprocessing" in given and _dumped(ours) != _dumped(theirs):
        raise _conflict("options.preprocessing", "differs from the model's")
    if "lwr" in given and model.lwr and options.lwr.model_dump() != model.lwr.model_dump():
        raise _conflict("options.lwr", "differs from the model's")
    supplied = {
        "preprocessing": model.preprocessing,
        "lwr": model.lwr or options.lwr,
        "discrim": options.discrim or model.classes is not None,
        "per_response": options.per_response or len(model.fits) > 1,
    }
    return request.model_copy(
        update={
            "method": model.method,
            "ncomp": request.ncomp or model.ncomp,
            "variables": request.variables or model.variables,
            "options": options.model_copy(update=supplied),
        }
    )


def check_model(model: ModelDocument) -> None:
    """What the schema cannot see: each step has learned what it needs, for as many variables as reach it."""
    chain = plan_chain(model.preprocessing.x or [], model.n_variables, None, model.variables)
    for number, fit in enumerate(model.fits):
        for index, (stage, learned) in enumerate(zip(chain.stages, fit.x_steps, strict=True)):
            name, field = stage.step.name, f"model.fits[{number}].x_steps[{index}]"
            for key, is_needed in (("mean", name in (*POWERS, *SCATTER)), ("gain", bool(POWERS.get(name)))):
                _check_learned(f"{field}.{key}", getattr(learned, key), len(stage.columns) if is_needed else None)
        for rotation in fit.rotations[:1]:
            _check_learned(f"model.fits[{number}].rotations[0]", rotation, len(chain.columns))


def _check_learned(field: str, values: list[float] | None, count: int | None) -> None:
    if (None if values is None else len(values)) != count:
        message = f"{field} is {quote(values)}, and must be {f'a list of {count}' if count else 'null'}"
        raise InputError("invalid_value", f"{message}; give the model as foldwise wrote it.", field=field)


def check_variables(count: int, names: list[Any] | None, width: int, variables: list[Any] | None) -> None:
    """x must have the model's `count` variables, in their order. `850`, `850.0` and `"850"` are one name."""
    if width != count:
        message = f"x has {width} variables, and the model takes {count}; give those it was built on."
        raise InputError("variables_mismatch", message, field="x", limit=count)
    for column, (ours, theirs) in enumerate(zip(variables or [], names or [], strict=False)):
        if ours != theirs and _canonical(ours) != _canonical(theirs):
            message = f"Variable {column} is {quote(ours)}, where the model has {quote(theirs)}; give x on its axis."
            raise InputError("variables_mismatch", message, field="variables", column=column)


def _canonical(name: Any) -> str:
    try:
        return f"{float(name):.7g}"
    except ValueError:
        return str(name).strip().casefold()


def _dumped(chains: Any) -> list[list[Any]]:
    return [[step.model_dump() for step in chain] for chain in chains]


def _conflict(field: str, reason: str) -> InputError:
    return InputError("model_mismatch", f"{field} {reason}; leave it out.", field=field)
