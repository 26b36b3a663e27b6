"""Imports point down only, and no shared module knows a pipeline."""

import ast
import subprocess
import sys
from pathlib import Path

import peakflow

PACKAGE = Path(peakflow.__file__).parent
PUBLIC_AIRFLOW = {
    "airflow.sdk",
    "airflow.providers",
    "airflow.plugins_manager",
    "airflow.listeners",
    "airflow.timetables",
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def test_the_layers_hold_and_there_is_no_circle():
    linter = Path(sys.executable).with_name("lint-imports")
    done = subprocess.run([linter, "--no-cache"], cwd=PACKAGE.parents[1], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_private_calls_into_airflow_sit_in_one_module():
    private = {
        file.name
        for file in PACKAGE.rglob("*.py")
        for name in imports(file)
        if is_within(name, ["airflow"])
        and (not is_within(name, PUBLIC_AIRFLOW) or "._" in name or ".execution_time" in name)
    }
    assert private == {"airflow_internals.py"}


def test_no_two_classes_share_a_name():
    classes = [
        node.name
        for file in PACKAGE.rglob("*.py")
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    ]
    assert {name for name in classes if classes.count(name) > 1} == set()


def test_executors_need_neither_airflow_nor_pydantic():
    files = [*PACKAGE.glob("spark/*.py"), *PACKAGE.glob("*/jobs/**/[a-z]*.py")]
    modules = [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
    code = (
        f"import sys; sys.modules.update(airflow=None, pydantic=None); import {','.join(modules)}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
