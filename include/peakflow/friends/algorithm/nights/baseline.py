"""What one night remembers for the next, and the file that holds it."""

import io
import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from peakflow.friends.algorithm.features.columns import OTHER_LEVEL, Column


@dataclass(frozen=True)
class Baseline:
    """The landmarks of the night when the groups last changed. It holds no ids, only hashes."""

    columns: list[Column]
    values: np.ndarray  # in the columns' own units
    weights: np.ndarray
    labels: np.ndarray  # in last night's numbering
    rows: int
    natural: bool
    nights: int = 0  # since these landmarks were taken
    # Last night's groups: the size of each, and the least hashes of its members' ids.
    sizes: list[int] = field(default_factory=list)
    sketches: list[list[int]] = field(default_factory=list)

    def recoded(self, columns: list[Column]) -> "Baseline | None":
        """Return it with the levels of tonight's columns, or None if those are other columns."""
        if list(map(_identity, columns)) != list(map(_identity, self.columns)):
            return None
        values = self.values.copy()
        for codes, old, new in zip(values.T, self.columns, columns, strict=True):
            places = {level: at for at, level in enumerate(new.levels)}
            known = (codes >= 0) & bool(old.levels)
            renumbered = np.array([places.get(level, OTHER_LEVEL) for level in old.levels])
            codes[known] = renumbered[codes[known].astype(int)]
        return replace(self, columns=columns, values=values)

    def to_bytes(self) -> bytes:
        fields: dict[str, Any] = vars(self) | {"columns": list(map(vars, self.columns))}
        arrays = {name: fields.pop(name) for name in ("values", "weights", "labels")}
        file = io.BytesIO()
        np.savez_compressed(file, json=json.dumps(fields).encode(), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Baseline":
        arrays = dict(np.load(io.BytesIO(data)))
        fields = json.loads(arrays.pop("json").item())
        return cls(**fields | {"columns": [Column(**each) for each in fields["columns"]]}, **arrays)


def _identity(column: Column) -> tuple[str, bool, bool]:
    return column.name, bool(column.levels), column.kind == "date"
