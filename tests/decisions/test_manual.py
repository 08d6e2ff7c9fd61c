"""The examples of the two pages run as they are written."""

import pytest

from tests.cli.test_manual import blocks
from tests.reference_data import ROOT


@pytest.mark.parametrize("page", ["decisions.md", "models.md"])
def test_the_python_example_runs(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec("".join(blocks(page, "python")), names)
    assert names["result"].selection.suggested > 1
