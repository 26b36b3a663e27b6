"""Where the DAG files are: inside the package in a wheel, beside `include/` in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
DAG_FOLDER = _PACKAGE / "dags" if (_PACKAGE / "dags").is_dir() else _PACKAGE.parents[1] / "dags"


def dag_ids() -> list[str]:
    return sorted(file.stem for file in DAG_FOLDER.glob("*.py"))
