"""How settings are declared, and the settings that all pipelines share.

A setting is declared once. The trigger form, a DAG's arguments, `key=value` on the command line,
validation and the reference page all come from that declaration.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from peakflow.core.lake_names import is_in_lake
from peakflow.core.limits import MAX_K
from peakflow.errors import InputError, choices

_OPENS_A_LIST = re.compile(r"""\[\s*(["']|$)""")
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|“([^”]*)”|([^,，\n]*))\s*(?:[,，\n]|$)""")


def _split(value: Any) -> tuple[str, ...]:
    """Read a list as people type it: `a, b`, one item a line, or `["a", "b",]`."""
    if not isinstance(value, str):
        items = [str(item).strip() for item in value]
        # The trigger form cuts what is not valid JSON into lines.
        if not (items and _OPENS_A_LIST.match(items[0]) and items[-1].endswith("]")):
            return tuple(filter(None, items))
        value = "\n".join(items)
    with suppress(ValueError):
        if isinstance(items := json.loads(value, parse_int=str, parse_float=str), list):
            return tuple(filter(None, (str(item).strip() for item in items)))
    inside = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    return tuple(filter(None, ("".join(item).strip() for item in _ITEM.findall(inside))))


def _day(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("must be a date such as 2026-01-31") from None


Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
Day = Annotated[date, BeforeValidator(_day)]
IgnoreCase = BeforeValidator(lambda value: str(value).lower())

_BLANK_LIST = re.compile(r"\[?[\s,]*\]?")
_EXPECTED = {
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number",
    "finite_number": "must be a number",
    "bool_parsing": "must be true or false",
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "must be at most {le:g}",
    "literal_error": "must be {expected}",
    "string_type": "must be one value",
}


def setting(
    default: Any, title: str, description: str, section: str | None = None, **limits: Any
) -> Any:
    """Declare a setting. The trigger form shows each named section collapsed."""
    extra: dict[str, Any] = {"section": section} if section else {}
    return Field(default, title=title, description=description, json_schema_extra=extra, **limits)


class Settings(BaseModel):
    """The checked settings of one run. A pipeline combines the classes below with its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate the values singly and together. A blank or missing value gets its default."""
        settings = cls._validate(values)
        settings.check()
        return settings

    @classmethod
    def parse_each(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Validate each value alone, and return JSON values, without blanks that get a default."""
        return cls._validate(values).model_dump(mode="json", exclude_unset=True)

    def check(self) -> None:
        """Raise InputError if settings contradict each other. An override calls `super()`."""

    @classmethod
    def _validate(cls, values: Mapping[str, Any]) -> Self:
        fields = cls.model_fields
        if unknown := [name for name in values if name not in fields]:
            raise InputError(f"Unknown Param {unknown[0]!r}. Choose from: {choices(fields)}.")
        typed = {name: _as_typed(value) for name, value in values.items()}
        given = {n: v for n, v in typed.items() if v is not None or fields[n].default is None}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            context = first.get("ctx", {})
            own = str(context.get("error", ""))  # what a validator said
            if not first["loc"]:
                raise InputError(own or first["msg"]) from None
            name = first["loc"][0]
            if own and not own.startswith("must "):
                raise InputError(f"{name} is not valid: {own}") from None
            expected = own or _EXPECTED.get(first["type"], "is not valid").format(**context)
            raise InputError(f"{name} {expected}, not {values[str(name)]!r}.") from None


def _as_typed(value: Any) -> Sequence[str] | None:
    """Return a value as a user would type it, so that one set of rules validates every source."""
    if isinstance(value, list | tuple):
        return _split(value) or None
    text = "" if value is None else str(value).strip()
    return None if _BLANK_LIST.fullmatch(text) else text


class SourceSettings(Settings):
    """Which rows to read."""

    table: str = setting(
        "users",
        "Table",
        "A table or view as `name` or `schema.name`, a Hive table as `hive:database.name`, or a "
        "Parquet folder as a URI or an absolute path. To filter rows, name a view.",
    )
    id_column: str = setting("id", "Id column", "The unique key: integers, text, UUIDs or bytes.")
    date_column: str | None = setting(
        None,
        "Date column",
        "Only rows dated up to the end of **Day** are read. Needed for days before yesterday.",
    )
    day: Day | None = setting(
        None,
        "Day",
        "The day that the result is filed under. It wins over Airflow's **Logical Date**. "
        "Empty: the day of that date, or today if there is none.",
        "Days",
    )
    window_days: int | None = setting(
        None,
        "Window, in days",
        "Read only this many days, ending with **Day**. Needs **Date column**. Empty: all days.",
        "Days",
        ge=1,
        le=36500,
    )

    @property
    def tables(self) -> list[str]:
        """Return the names of all the tables that the export reads."""
        return [self.table]

    def check(self) -> None:
        super().check()
        if len(set(map(is_in_lake, self.tables))) > 1:
            raise InputError(
                f"The tables {choices(self.tables)} must all be in the database, or all be Hive "
                "tables or Parquet folders."
            )
        if self.window_days and not self.date_column:
            raise InputError("window_days needs date_column, to tell which day a row belongs to.")


class ClusterCountSettings(Settings):
    k: int | None = setting(
        None, "Number of clusters", "Empty: chosen from the data.", "Clustering", ge=1, le=MAX_K
    )


class WarmStartSettings(Settings):
    warm_start: bool = setting(
        True,
        "Build on the night before",
        "Off: start afresh. Clusters that are like earlier ones still keep their ids.",
        "Clustering",
    )


class ResultSettings(Settings):
    """Where a result goes, and the gates that it must pass."""

    output: str = setting(
        "result",
        "Output",
        "The prefix of the result views. It belongs to the table that first published to it.",
        "Result",
    )
    publish: bool = setting(
        True, "Publish", "Off: compute and report, and publish nothing.", "Result"
    )
    store_in: Annotated[Literal["database", "parquet"], IgnoreCase] = setting(
        "database",
        "Store the rows in",
        "`parquet` puts members and recommendations on the storage root. The ledger and the "
        "clusters stay in the database.",
        "Result",
    )
    min_volume: float = setting(
        0.5,
        "Fewest rows",
        "As a share of the last result's rows. With fewer, nothing is published. "
        "0.5 asks for half as many, and 0 for none.",
        "Gates",
        ge=0,
        le=1,
    )
    max_unclustered: float = setting(
        0.5,
        "Most rows without a cluster",
        "As a share of all rows. With more, nothing is published. 0.5 allows half, and 1 all.",
        "Gates",
        ge=0,
        le=1,
    )
    max_cluster_share: float = setting(
        0.95,
        "Largest cluster",
        "As a share of the rows. If one of several clusters is larger, nothing is published. "
        "0.95 allows 95%, and 1 any size.",
        "Gates",
        ge=0,
        le=1,
    )


_PATH = "A URI, an absolute path, or a path under the storage root."


class InputFolderSettings(Settings):
    """Where a step DAG finds the output of the step before it."""

    input_path: str = setting("steps/rows", "Input folder", f"The previous step's output. {_PATH}")
    wait_minutes: int = setting(
        0,
        "Wait for input, in minutes",
        "How long to wait for the previous step to finish its output.",
        ge=0,
        le=1440,
    )


class OutputFolderSettings(Settings):
    """Where a step DAG writes."""

    output_path: str = setting("steps/rows", "Output folder", f"Where this step writes. {_PATH}")


def with_default(owner: type[Settings], name: str, default: Any) -> Any:
    """Redeclare an inherited setting with another default."""
    field = owner.model_fields[name]
    return Field(
        default,
        title=field.title,
        description=field.description,
        json_schema_extra=field.json_schema_extra,
    )
