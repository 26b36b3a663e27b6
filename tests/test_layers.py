"""Imports point down only."""

import ast
import sys
from pathlib import Path

import pytest

import peakflow

PACKAGE = Path(peakflow.__file__).parent
TOP = {"peakflow.cli", "peakflow.ui", "peakflow.flow", "airflow"}
SPARK = {"peakflow.spark", "pyspark", "py4j"}
STORAGE = {"peakflow.store", "peakflow.report", "peakflow.intake", "sqlalchemy"}
FORBIDDEN = {
    "cli": SPARK,
    "ui": SPARK | {"peakflow.cli"},
    "flow": SPARK | {"peakflow.cli", "peakflow.ui"},
    "spark": TOP,
    "friends/jobs": TOP,
    "titles/jobs": TOP,
    "store": TOP | SPARK,
    "report": TOP | SPARK,
    "intake": TOP | SPARK,
    "samples": TOP | SPARK,
    "friends/algorithm": TOP | SPARK | STORAGE,
    "titles/algorithm": TOP | SPARK | STORAGE,
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_folder_has_its_rule():
    assert {file.parent.name for file in PACKAGE.glob("*/__init__.py")} == {
        layer.partition("/")[0] for layer in FORBIDDEN
    }


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_a_layer_imports_nothing_from_above(layer):
    upward = [
        (file.name, name)
        for file in (PACKAGE / layer).rglob("*.py")
        for name in imports(file)
        if any(f"{name}.".startswith(f"{above}.") for above in FORBIDDEN[layer])
    ]
    assert upward == []


def test_the_modules_under_all_layers_need_only_the_standard_library():
    roots = {name.partition(".")[0] for file in PACKAGE.glob("*.py") for name in imports(file)}
    assert roots - sys.stdlib_module_names == {"peakflow"}
