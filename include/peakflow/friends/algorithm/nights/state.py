"""Save and load the state from which the next night starts and new rows are predicted."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass, field, replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from peakflow.errors import InputError
from peakflow.friends.algorithm.features.columns import (
    OTHER_LEVEL,
    Column,
    calendar_offsets,
    has_levels,
)
from peakflow.friends.algorithm.features.frames import level_places
from peakflow.friends.algorithm.features.scaling import Scaling

FORMAT_VERSION = 3
_ARRAYS = ("values", "weights", "labels")


@dataclass(frozen=True)
class GroupState:
    """Holds a night's landmarks and their groups, but neither a user's id nor a hash of one."""

    columns: list[Column]
    values: np.ndarray  # in the columns' own units
    weights: np.ndarray
    labels: np.ndarray  # -1 for an outlier
    natural: bool
    scaling: Scaling
    rows: int  # the table's number of rows at the last fresh start
    day: date | None = None  # the day on which the dates' ages were computed
    aside: dict[str, str] | None = None  # why a column takes no part in finding the groups
    # Whether the columns were mostly amounts and dates at the start. Formats 1 and 2 do not say.
    is_activity: bool | None = None
    nights: int = 0  # for how many nights it has been kept because a column was broken
    max_threshold: float = np.inf
    names: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # those that shaped the groups
    stable_ids: list[int] = field(default_factory=list)  # by group number, once there are any
    next_id: int = 1

    def values_on(self, day: date, columns: list[Column]) -> np.ndarray | None:
        """Convert the values to that day's ages and these levels. Other columns give None."""
        if list(map(_identity, columns)) != list(map(_identity, self.columns)):
            return None
        aged = calendar_offsets(columns, day) - calendar_offsets(columns, self.day or day)
        values = self.values + aged
        for codes, old, new in zip(values.T, self.columns, columns, strict=True):
            if old.levels != new.levels:
                codes[:] = np.where(np.isnan(codes), np.nan, _recoded(codes, old, new))
        return values

    def to_bytes(self) -> bytes:
        fields: dict[str, Any] = asdict(self) | {"version": FORMAT_VERSION}
        arrays = {name: fields.pop(name) for name in _ARRAYS}
        file = io.BytesIO()
        np.savez_compressed(file, json=json.dumps(fields, default=str).encode(), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "GroupState":
        try:
            archive = np.load(io.BytesIO(data))
            fields = json.loads(archive["json"].item()) | {name: archive[name] for name in _ARRAYS}
        except (zipfile.BadZipFile, ValueError, KeyError, IndexError, EOFError) as error:
            raise InputError("This is no model of groups, or it is damaged.") from error
        if (version := fields.pop("version", 1)) > FORMAT_VERSION:
            raise InputError(f"The model has format {version}. Upgrade peakflow to read it.")
        fields["columns"] = [Column(**each) for each in fields["columns"]]
        if version == 1:
            return cls._from_format_1(fields)
        fields["day"] = fields["day"] and date.fromisoformat(fields["day"])
        if version == 2:
            _upgrade_format_2(fields)
        return cls(**fields | {"scaling": Scaling(**fields["scaling"])})

    @classmethod
    def _from_format_1(cls, fields: dict[str, Any]) -> "GroupState":
        """Read format 1, which has no scaling, day or stable ids. Drop its hashes of ids."""
        scaling = Scaling.fit("auto", fields["values"], fields["weights"], fields["columns"])
        kept = {name: fields[name] for name in ("columns", *_ARRAYS, "natural", "rows")}
        return cls(**kept, scaling=scaling)

    def with_ids(self, stable_ids: list[int], next_id: int = 1) -> "GroupState":
        return replace(self, stable_ids=stable_ids, next_id=max(next_id, max(stable_ids) + 1))


def _upgrade_format_2(fields: dict[str, Any]) -> None:
    """Turn the codes for "unknown" that format 2 guessed into its columns' missing codes.

    The model then predicts as it did when it was saved.
    """
    if fields["settings"]:
        fields["settings"]["missing_values"] = None
    for at, scale in enumerate(fields["scaling"]["columns"]):
        codes, column = scale.pop("unknown"), fields["columns"][at]
        fields["values"][np.isin(fields["values"][:, at], codes), at] = np.nan
        for donor in fields["scaling"]["donors"]:
            donor[at] = None if donor[at] in codes else donor[at]
        if column.kind == "date":
            codes = [fields["day"] - timedelta(age) for age in codes]
        column.missing_codes.extend(map(str, [] if column.levels else codes))


def _identity(column: Column) -> tuple[str, bool, str | None]:
    return (
        column.name,
        bool(column.levels),
        column.kind if column.kind in ("date", "tags") else None,
    )


def _recoded(codes: np.ndarray, old: Column, new: Column) -> np.ndarray:
    has = has_levels(codes, old.kind, len(old.levels))
    places = np.array(level_places(new.levels, old.levels))
    if old.kind == "tags":
        return (has @ (places[:, None] == np.arange(len(new.levels)))) @ 2.0 ** np.arange(
            len(new.levels)
        )
    return np.where(has.any(axis=1), has @ places, OTHER_LEVEL)
