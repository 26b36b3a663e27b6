"""The one list of what executors need is whole, and the manual has it."""

import ast
import sys
from importlib.metadata import packages_distributions

from packaging.utils import canonicalize_name

from peakflow.flow.session.launch import PACKAGE
from peakflow.flow.session.packing import EXECUTOR_PACKAGES, task_packages

OPTIONAL = {"sentence_transformers"}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_the_list_has_all_that_the_jobs_and_their_algorithms_import():
    folders = ("spark", "rows", "clusters", "*/jobs", "*/algorithm")
    files = [file for folder in folders for file in PACKAGE.glob(f"{folder}/**/*.py")]
    modules = {name for file in files for name in imported_by(file)}
    modules -= {*sys.stdlib_module_names, *OPTIONAL, "peakflow", "pyspark"}
    installed, packed = packages_distributions(), task_packages([])
    needed = {canonicalize_name(installed[name][0]) for name in modules}
    assert "scikit-learn" in needed
    assert needed <= packed.keys()


def test_the_manual_lists_them():
    manual = (PACKAGE.parents[1] / "docs/guides/deployment.md").read_text()
    assert ", ".join(f"`{name}`" for name in EXECUTOR_PACKAGES) in manual
