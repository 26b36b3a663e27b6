"""Rows' texts, read from the source table. A result stores only their ids."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from peakflow.sources.database_table import Source, quoted, stream_query
from peakflow.store.database import OWN_DIALECTS
from peakflow.store.ids import as_bytes, as_id

_LONGEST_TEXT = 1000  # characters; a page of longer ones would be slow and no easier to read


class SourceTexts:
    def __init__(
        self, engine: sa.Engine, table: str, id_column: str, text_column: str, id_kind: str
    ) -> None:
        self._engine, self._id_kind = engine, id_kind
        self._source = source = Source.find(engine, table)
        key = source.column(id_column)
        self._key = quoted(key)
        self._id = source.declared[key].value(self._key)
        text = sa.cast(quoted(source.column(text_column)), sa.Text)
        is_cut = engine.dialect.name in OWN_DIALECTS  # SQL has no one word for it
        self._text = sa.func.substr(text, 1, _LONGEST_TEXT, type_=sa.Text) if is_cut else text

    def of(self, ids: Sequence[Any]) -> dict[str, str]:
        """By id as text. A row that has left the source is left out."""
        keys = [as_bytes(each) if self._id_kind == "binary" else each for each in ids]
        # Without a type, each database takes a value for the column's own kind.
        wanted = self._key.in_([sa.bindparam(None, each, sa.types.NullType()) for each in keys])
        query = self._source.select(self._id, self._text).where(wanted)
        return {key: text for batch in self._batches(query) for key, text in batch.items()}

    def search(self, words: str) -> Iterator[dict[str, str]]:
        """The rows whose text holds these words, in any letter case, a batch at a time."""
        matches = self._text.icontains(words, autoescape=True)
        query = self._source.select(self._id, self._text).where(matches).order_by(self._key)
        return self._batches(query)

    def _batches(self, query: sa.Select[Any]) -> Iterator[dict[str, str]]:
        for rows in stream_query(self._engine, query):
            yield {str(as_id(k, self._id_kind)): (text or "")[:_LONGEST_TEXT] for k, text in rows}
