"""Members' values, read from the source table by id. A result stores only the ids."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from peakflow.core.names import ID_NAME
from peakflow.core.text_digest import DIGESTED_CHARACTERS, TEXT_DIGEST, text_digest
from peakflow.errors import InputError, error_line
from peakflow.sources.database_table import Source, quoted
from peakflow.store.database import OWN_DIALECTS
from peakflow.store.ids import as_bytes, as_id

GONE = "no longer in the source"
CHANGED = "changed in the source since this result"
UNREADABLE = "the source cannot be read"
_KEY_SAMPLE = 1000  # values that show whether a column tells rows apart
_DISTINCT_SHARE = 0.9  # of those values; people's names repeat now and then

log = logging.getLogger("peakflow")


@dataclass(frozen=True)
class SourceRow:
    text: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    note: str | None = None  # why the text and the values are missing


@dataclass
class SourceRows:
    """A reader of members' source rows. `owner`, the output's ledger row, names the table."""

    connect: Callable[[str], sa.Engine]
    owner: sa.Row[Any]
    id_column: str
    text_column: str | None
    is_unreadable: bool = False  # after one failure, the source is not tried again

    def of(self, members: Sequence[sa.Row[Any]], columns: Sequence[str] = ()) -> list[SourceRow]:
        """Return each member's text and these columns, as the source table has them now."""
        if not members or not (columns or self.text_column):
            return [SourceRow()] * len(members)
        if not self.is_unreadable:
            with self._noting_failure():
                found = self._read([each.id for each in members], columns)
                return [self._checked(each, found.get(str(each.id))) for each in members]
        return [SourceRow(note=UNREADABLE)] * len(members)

    def key_columns(self) -> list[str]:
        """Return the columns by which people know a row, beside the id.

        An id may be a mere row number, as after `peakflow load`. So these are the columns that are
        named as keys, and the table's first column if its values hardly repeat.
        """
        with self._noting_failure():
            table = self._table
            others = [name for name in table.declared if name != table.column(self.id_column)]
            return [
                name
                for name in others
                if ID_NAME.search(name) or (name == others[0] and self._tells_rows_apart(name))
            ]
        return []

    def id_with_key(self, text: str) -> str | None:
        """Return the id of the one row that has this text, in any case, in one of its own keys."""
        with self._noting_failure():
            if keys := list(filter(self._tells_rows_apart, self.key_columns())):
                values = (sa.func.lower(sa.cast(quoted(name), sa.Text)) for name in keys)
                is_match = sa.or_(*(value == sa.func.lower(text) for value in values))
                query = self._table.select(self._value(self.id_column)).where(is_match).limit(2)
                with self._engine.connect() as connection:
                    ids = connection.scalars(query).all()
                return str(as_id(ids[0], self.owner.id_kind)) if len(ids) == 1 else None
        return None

    def _tells_rows_apart(self, column: str) -> bool:
        values = self._table.first_values(self._engine, column, _KEY_SAMPLE) or ()
        are_labels = all(isinstance(value, str | int) for value in values)
        return are_labels and 0 < len(set(values)) >= _DISTINCT_SHARE * len(values)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError, sa.exc.SQLAlchemyError) as error:
            log.warning("%s cannot be read: %s", self.owner.source_table, error_line(error))
            self.is_unreadable = True

    @cached_property
    def _engine(self) -> sa.Engine:
        return self.connect(self.owner.source_conn_id)

    @cached_property
    def _table(self) -> Source:
        return Source.find(self._engine, self.owner.source_table)

    def _read(self, ids: Sequence[Any], columns: Sequence[str]) -> dict[str, SourceRow]:
        kind = self.owner.id_kind
        keys = [as_bytes(each) if kind == "binary" else each for each in ids]
        # Without a type, each database takes a value for the column's own kind.
        wanted = sa.bindparam("ids", keys, sa.types.NullType(), expanding=True)
        selected = self._value(self.id_column), self._text(), *map(self._value, columns)
        query = self._table.select(*(each.label(f"c{at}") for at, each in enumerate(selected)))
        with self._engine.connect() as connection:
            key = quoted(self._table.column(self.id_column))
            rows: Sequence[Any] = connection.execute(query.where(key.in_(wanted))).all()
        return {
            str(as_id(row_id, kind)): SourceRow(
                self.text_column and str("" if text is None else text)[:DIGESTED_CHARACTERS],
                dict(zip(columns, values, strict=True)),
            )
            for row_id, text, *values in rows
        }

    def _value(self, wanted: str) -> sa.ColumnElement[Any]:
        name = self._table.column(wanted)
        return self._table.declared[name].value(quoted(name))

    def _text(self) -> sa.ColumnElement[Any]:
        if not self.text_column:
            return sa.null()
        text = self._value(self.text_column)
        if self._engine.dialect.name not in OWN_DIALECTS:  # other dialects differ on `substr`
            return text
        return sa.func.substr(sa.cast(text, sa.Text), 1, DIGESTED_CHARACTERS)

    @staticmethod
    def _checked(member: sa.Row[Any], row: SourceRow | None) -> SourceRow:
        """Return the row, or a note if it is gone or its text has changed, as after a reload."""
        if row is None:
            return SourceRow(note=GONE)
        is_same = getattr(member, TEXT_DIGEST, None) in (None, text_digest(row.text))
        return row if is_same else SourceRow(note=CHANGED)
