"""Data sets and results that come from outside the project.

Tecator and Longley are in the public domain and live in this repository. The others may not be redistributed, so they
are read from a reference folder, and a test that needs it is skipped where it is absent.
"""

import gzip
import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"
DATA = ROOT / "tests" / "data"
REFERENCE = Path(os.environ.get("FOLDWISE_TEST_REFERENCE", ROOT.parent / "shared" / "reference"))
ABSENT = "needs data sets that cannot be redistributed: set FOLDWISE_TEST_REFERENCE to their folder"

needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason=ABSENT)


class Dataset(NamedTuple):
    x: np.ndarray  # rows × variables
    y: np.ndarray  # rows × responses
    variables: list[str]
    responses: list[str]


def reference_path(*parts):
    """A path in the reference folder. Skips the calling test if there is no such folder."""
    if not REFERENCE.is_dir():
        pytest.skip(ABSENT)
    return REFERENCE.joinpath(*parts)


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def dataset(name):
    """A fresh copy of a data set. `tecator` and `longley` are always there; any other may skip the calling test."""
    if name == "tecator":
        names, values = _table(EXAMPLES / "tecator.csv")
        return Dataset(values[:, 4:].copy(), values[:, 1:4].copy(), names[4:], names[1:4])
    folder = DATA / name if name == "longley" else reference_path("datasets", name)
    (variables, x), (responses, y) = _table(folder / "x.csv"), _table(folder / "y.csv")
    return Dataset(x, y, variables, responses)


def _table(path):
    header, *rows = path.read_text(encoding="utf-8").splitlines()
    return header.split(","), np.loadtxt(rows, delimiter=",", ndmin=2)


def computed_cases():
    """Cross-validations by R and scikit-learn, by name. Each has its call in `source`."""
    own = json.loads(gzip.decompress((DATA / "results.json.gz").read_bytes()))
    outside = {path.stem: read_json(path) for path in sorted(REFERENCE.glob("results/*.json"))}
    return {name: case for name, case in (outside | own).items() if "cvpred" in case and "decisions" not in name}


def published_cases():
    """Printed tables, by name."""
    return {path.stem: read_json(path) for path in sorted(REFERENCE.glob("published/*.json"))}


def worked_cases():
    """Worked examples of the definitions that are foldwise's own. No outside program has checked these."""
    path = REFERENCE / "worked.jsonl" if REFERENCE.is_dir() else DATA / "worked.jsonl"
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    return {f"{case['dataset']}_{case['method']}_{number}": case for number, case in enumerate(cases)}


def each(cases):
    """Run a test once for each `case`; skip it, with the reason, if there is none."""
    runs = [pytest.param(case, id=name) for name, case in cases.items()]
    return pytest.mark.parametrize("case", runs or [pytest.param(None, marks=needs_reference)])
