"""A table that a run reads, in a database or in a lake."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from peakflow.core.names import match
from peakflow.sources.period import Period
from peakflow.store.column_types import ColumnType


@dataclass(frozen=True)
class Keys:
    primary: list[str]
    foreign: dict[str, tuple[str, str]]  # the table and the column that a column refers to


@dataclass(frozen=True)
class SourceTable(ABC):
    """A table that exists, with the types that its columns are declared to have.

    Its methods take the engine that reads it: SQLAlchemy's, or for a lake the Spark session.
    """

    schema: str | None
    table: str
    declared: dict[str, ColumnType]

    @classmethod
    @abstractmethod
    def find(cls, engine: Any, wanted: str) -> Self:
        """Find the table that a user means by this name."""

    @abstractmethod
    def count_undated(self, engine: Any, period: Period) -> int:
        """Count the rows that have no date in the period's column, and so are in no period."""

    @property
    def name(self) -> str:
        return f"{self.schema}.{self.table}" if self.schema else self.table

    def column(self, wanted: str) -> str:
        return match(wanted, list(self.declared), "column", f"table {self.name}")

    def keys(self, engine: Any) -> Keys:
        """Return the primary key, and the foreign keys that have a single column."""
        return Keys([], {})

    def kinds(self, engine: Any, columns: Sequence[str]) -> dict[str, str]:
        """Return the kind of each column's values. `ColumnType` lists the kinds."""
        return {name: self.declared[name].kind for name in columns}

    def distinct_values(
        self, engine: Any, column: str, count: int, are_dates: bool
    ) -> Sequence[Any] | None:
        """Return up to `count` different values of a column, or None if it can't be queried.

        If they `are_dates`, they all count as one value, beside NULL.
        """
        return None

    def first_values(
        self, engine: Any, column: str, count: int, costly: bool = False
    ) -> Sequence[Any] | None:
        """Return up to `count` values that are not NULL, or None if the table is empty.

        Unless `costly` is set, also return None where a query is a job, or may be billed as a scan.
        """
        return None
