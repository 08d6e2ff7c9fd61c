"""Files as their authors saved them."""

import numpy as np
import pytest

from foldwise.spec.datasets import Choice
from foldwise.tables.selection import Source, select
from tests.reference_data import REFERENCE, each, read_json
from tests.tables.reading import book

FOLDER = REFERENCE / "files"
CASES = {case["file"]: case for case in read_json(FOLDER / "expected.json")} if FOLDER.is_dir() else {}
CEREAL = {"y": Choice(columns=["moisture", "protein"])}
CHOICES = {
    "barley_aurora.csv": CEREAL,
    "wheat_foss_blank_lines.csv": CEREAL,
    "mango_slice.csv": {"y": Choice(columns=["DM"])},
    "coffee_classes.csv": {"y": Choice(columns=["Group Code"])},
    "corn_dataset_object.mat": {"x": Choice(table="m5spec"), "y": Choice(table="propvals")},
    "napalm_plain.mat": {"x": Choice(table="A_train"), "y": Choice(table="C_train")},
}
NAMES = {
    "beer_semicolon.csv": {"responses": "Extract", "variables": 400},
    "tecator_semicolon.csv": {"responses": "Fat", "samples": "V1"},
    "people_semicolon.csv": {"variables": "Height", "samples": "Lars"},
    "wheat_foss_blank_lines.csv": {"samples": "11329"},
    "micronir.xlsx": {"variables": 908.1, "samples": "T1"},
    "corn_dataset_object.mat": {"responses": "Moisture", "variables": 1100},
    "napalm_plain.mat": {"responses": "Benzene", "variables": 700.0334},
}


@each(CASES)
def test_reads_as_expected(case):
    name = case["file"]
    read = book((FOLDER / name).read_bytes(), name)
    fields = [field for field in "xy" if field in case]
    chosen = select({field: Source(read, CHOICES.get(name, {}).get(field, Choice())) for field in fields})
    for field in fields:
        values, expected = getattr(chosen, field), case[field]
        assert list(values.shape) == expected["shape"]
        assert (values[0, 0], values[-1, -1]) == (expected["first"], expected["last"])
        assert np.sum(values) == pytest.approx(expected["nansum"], rel=1e-13)
    if "table_shape" in case:
        assert list(read.tables[0].values.shape) == case["table_shape"]
    for field, first in NAMES.get(name, {}).items():
        assert getattr(chosen.request, field)[0] == first
