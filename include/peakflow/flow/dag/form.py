"""A DAG's trigger form, from its pipeline's declared settings."""

from collections.abc import Collection, Mapping
from typing import Any

from airflow.sdk import Param

from peakflow.settings import Settings

_KEYWORDS = ("title", "section", "enum", "minimum", "maximum", "format")

# Airflow's Backfill form has two traps. Only a field's description can warn of them there.
_DROPS_FIELDS = (
    "all that you type here is dropped unless you tick **Override parameters on existing runs**."
)
_BACKFILL_WARNINGS = {
    "table": f"{_DROPS_FIELDS} **From** and **To** are read in your browser's time zone: west of "
    "Airflow's, the 27th runs for the 28th.",
    "output": f"{_DROPS_FIELDS} A trial would then replace the real result.",
}


def form(
    settings: type[Settings], defaults: Mapping[str, Any], templated: Collection[str]
) -> dict[str, Param]:
    """Return a Param for each setting. A setting that the DAG gives as a template starts empty."""
    params = {}
    for name, schema in settings.model_json_schema()["properties"].items():
        default, description = defaults.get(name, schema["default"]), schema["description"]
        if name in templated:
            default, description = None, f"{description} **Left empty, the DAG works it out.**"
        if warning := _BACKFILL_WARNINGS.get(name):
            description = f"{description} **In a backfill,** {warning}"
        params[name] = _param(schema, default, description)
    return params


def _param(schema: dict[str, Any], default: Any, description: str) -> Param:
    """Build a Param. Pydantic nests an optional value's schema, and the form needs it flat."""
    may_be_empty = default is None or "anyOf" in schema
    flat = schema | schema.get("anyOf", [{}])[0]
    types = ["array", "string"] if flat["type"] == "array" else [flat["type"]]
    keywords = {keyword: flat[keyword] for keyword in _KEYWORDS if keyword in flat}
    if may_be_empty:
        types.insert(0, "null")
        if "enum" in keywords:
            keywords["enum"] = [None, *keywords["enum"]]
    return Param(
        default, type=types if len(types) > 1 else types[0], description_md=description, **keywords
    )
