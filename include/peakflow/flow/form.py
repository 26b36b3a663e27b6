"""A DAG's trigger form, from the declared settings and the site's defaults."""

from typing import Any

from airflow.sdk import Param

from peakflow.errors import InputError
from peakflow.flow import site
from peakflow.settings import DECLARED, Setting, parse_values

_UNFOLDED = ("Source", "Files")  # the form folds every named section away
_JSON_TYPES = {"text": ["string"], "date": ["string"], "list": ["array", "string"]}


def form(dag_id: str, *names: str, **defaults: Any) -> dict[str, Param]:
    """Params for the named settings. A site's default wins over the DAG's own."""
    try:
        defaults |= parse_values(site.param_defaults(dag_id), names)
    except InputError as error:
        raise InputError(f"In Airflow's configuration, [peakflow_{dag_id}]: {error}") from None
    return {n: _param(DECLARED[n], defaults.get(n, DECLARED[n].default)) for n in names}


def _param(setting: Setting, default: Any) -> Param:
    types = _JSON_TYPES.get(setting.kind, [setting.kind])
    if setting.default is None:
        types = ["null", *types]
    keywords: dict[str, Any] = {
        "enum": list(setting.options) or None,
        "minimum": setting.least,
        "maximum": setting.most,
        "format": "date" if setting.kind == "date" else None,
        "section": None if setting.section in _UNFOLDED else setting.section,
    }
    return Param(
        list(default) if isinstance(default, tuple) else default,
        type=types if len(types) > 1 else types[0],
        title=setting.title,
        description_md=setting.description,
        **{keyword: value for keyword, value in keywords.items() if value is not None},
    )
