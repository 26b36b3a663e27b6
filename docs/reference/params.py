"""Writes params.md from the DAGs' forms and the result views: `make reference`."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy.dialects import postgresql

from peakflow.pipeline import find_pipeline, result_kind
from peakflow.results import ledger_tables
from peakflow.results.tables import ResultTables

PAGE = Path(__file__).with_suffix(".md")
PUBLISHING = ("friend_groups", "title_topics")
KINDS = {"string": "text", "array": "list"}


def page() -> str:
    from peakflow.flow.catalog import dags

    forms = {dag_id: dag.params.dump() for dag_id, dag in dags().items()}
    lines = [
        "# Params and result views",
        "",
        "`make reference` writes this page. [Results](results.md) explains the columns.",
        *_dags(forms),
        *_params(forms),
        *_views(),
    ]
    return "\n".join(lines) + "\n"


def _dags(forms: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield from ("", "## DAGs", "", "Any other key is refused.", "", "| DAG | Params |", "|---|---|")
    for dag_id, form in forms.items():
        yield f"| `{dag_id}` | {_names(form)} |"


def _params(forms: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield from ("", "## Params", "", "| Param | Type | Default | Meaning |", "|---|---|---|---|")
    declared: dict[str, Any] = {}
    for dag_id in (*PUBLISHING, *forms):
        properties = find_pipeline(dag_id).settings.model_json_schema()["properties"]
        declared |= {name: each | each.get("anyOf", [{}])[0] for name, each in properties.items()}
    for name, schema in declared.items():
        users: dict[str, list[str]] = {}
        for dag_id, form in forms.items():
            if name in form:
                users.setdefault(_shown(form[name]), []).append(dag_id)
        defaults = [f"{value} ({', '.join(ids)})" for value, ids in users.items()]
        kind = schema.get("format") or KINDS.get(schema["type"], schema["type"])
        if "maximum" in schema:
            kind += f", {schema['minimum']:g} to {schema['maximum']:g}"
        default = "; ".join(defaults if len(users) > 1 else users)
        yield f"| `{name}` | {kind} | {default} | {schema['description']} |"


def _views() -> Iterator[str]:
    yield from ("", "## Views", "", "Each has a twin, `<view>_latest`, for the newest day.", "")
    yield from ("| View, with the default `output` | Columns |", "|---|---|")
    for pipeline in map(find_pipeline, PUBLISHING):
        tables = ResultTables(
            pipeline.settings().output, result_kind(pipeline.name), "integer", postgresql.dialect()
        )
        for name, query in tables.views():
            if not name.endswith("_latest"):
                yield f"| `{name}` | {_names(query.selected_columns.keys())} |"
    yield f"| `peakflow_runs` (a table) | {_names(ledger_tables.runs.c.keys())} |"


def _names(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _shown(default: Any) -> str:
    if default is None:
        return "none"
    return f"`{','.join(default) if isinstance(default, list) else str(default).lower()}`"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:  # a fresh Airflow has no site defaults
        os.environ["AIRFLOW_HOME"] = home
        PAGE.write_text(page())
