"""When a rollback restores a result, remove its recommendations that are now forbidden."""

import logging
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from peakflow.core.lake_names import is_in_lake
from peakflow.errors import InputError
from peakflow.friends.algorithm.lists.input_values import TRUE
from peakflow.friends.friendships import EXCLUSIONS, exclusion_links
from peakflow.pipeline import Rollback
from peakflow.results.ledger import LINKED_ROWS
from peakflow.sources.database_table import Source, stream_rows
from peakflow.storage.files import Files
from peakflow.store.ids import as_id

log = logging.getLogger("peakflow")

_TABLE = "recommendations"
_INSTEAD = "To replace the result, run its day again."


@dataclass(frozen=True)
class _Limits:
    """Holds the excluded pairs and the ineligible users, as the source database has them now."""

    key: Callable[[Any], Any]  # turns an id into what these sets hold
    blocked: set[frozenset[Any]]
    banned: set[Any]

    def forbid(self, user: Any, offered: Any) -> bool:
        other = self.key(offered)
        return other in self.banned or frozenset((self.key(user), other)) in self.blocked


def remove_forbidden_offers(rollback: Rollback) -> None:
    """Delete the returning result's offers that `exclude_table` or `eligible_column` now forbid."""
    result = rollback.returning
    if not result.settings.get(_TABLE) or _TABLE in (result.removed_tables or ()):
        return
    if not (limits := _read_limits(rollback)):
        return
    if result.parquet_folder:
        removed = _remove_from_files(rollback.files(), f"{result.parquet_folder}/{_TABLE}", limits)
    else:
        table = rollback.tables.rows[_TABLE]
        removed = _remove_from_table(rollback.connection, table, result.result_id, limits)
    if removed:
        log.warning(
            "Removed %s offers of result %s that blocks or bans now forbid.",
            f"{removed:,}",
            result.result_id,
        )


def _read_limits(rollback: Rollback) -> _Limits | None:
    """Read the exclusions that the withdrawn result's settings name, or else the restored one's."""
    newer, older = rollback.withdrawn.settings, rollback.returning.settings
    blocks = newer if newer.get("exclude_table") else older
    flag = newer.get("eligible_column") or older.get("eligible_column")
    if not blocks.get("exclude_table") and not flag:
        return None
    if is_in_lake(newer["table"]):
        raise InputError(
            "A rollback could bring back offers that blocks or bans now forbid, and only Spark "
            f"can read those from a lake. {_INSTEAD}"
        )
    engine, key = rollback.source(), cache(lambda value: _loose_key(value, rollback.id_kind))
    users = Source.find(engine, newer["table"])
    id_column = users.column(older["id_column"])
    blocked, banned = set(), set()
    if table := blocks.get("exclude_table"):
        links = exclusion_links(engine, users, id_column, table, blocks.get("exclude_columns"))
        assert isinstance(links.source, Source)
        pairs = _rows(engine, links.source, list(links.columns.values()))
        blocked = {frozenset(map(key, pair)) for pair in pairs}
        if not blocked and (rollback.withdrawn.metrics or {}).get(LINKED_ROWS, {}).get(EXCLUSIONS):
            raise InputError(f"exclude_table {table} has been emptied. Fill it again. {_INSTEAD}")
    if flag:
        flags = _rows(engine, users, [id_column, users.column(flag)])
        banned = {key(user) for user, value in flags if str(value).strip().lower() not in TRUE}
    return _Limits(key, blocked, banned)


def _rows(engine: sa.Engine, source: Source, columns: list[str]) -> Iterator[Any]:
    return (row for batch in source.stream(engine, columns) for row in batch)


def _loose_key(value: Any, id_kind: str) -> Any:
    """Return one key for all the spellings that a database may take for the same id.

    Case, accents and padding are ignored, because removing one offer too many is harmless.
    """
    spelled = as_id(value, id_kind)
    if id_kind != "text" or spelled is None:
        return spelled
    letters = unicodedata.normalize("NFKD", str(spelled).strip().casefold())
    plain = "".join(each for each in letters if not unicodedata.combining(each))
    return as_id(plain, "number") or plain


def _remove_from_table(
    connection: sa.Connection, table: sa.Table, result_id: str, limits: _Limits
) -> int:
    own = table.c.result_id == result_id
    offers = sa.select(table.c.id, table.c.friend_id, table.c.position).where(own)
    forbidden = [
        {"owner": user, "place": position}
        for batch in stream_rows(connection, offers)
        for user, offered, position in batch
        if limits.forbid(user, offered)
    ]
    if forbidden:
        one = table.c.id == sa.bindparam("owner"), table.c.position == sa.bindparam("place")
        connection.execute(table.delete().where(own, *one), forbidden)
    return len(forbidden)


def _remove_from_files(files: Files, folder: str, limits: _Limits) -> int:
    removed = 0
    for name in (each for each in files.names(folder) if not each.startswith(("_", "."))):
        offers = pq.read_table(pa.BufferReader(files.read(f"{folder}/{name}")))
        pairs = zip(offers["id"].to_pylist(), offers["friend_id"].to_pylist(), strict=True)
        allowed = offers.filter(pa.array([not limits.forbid(*each) for each in pairs], pa.bool_()))
        if len(allowed) < len(offers):
            content = pa.BufferOutputStream()
            pq.write_table(allowed, content)
            files.delete(f"{folder}/.{name}.crc")  # Hadoop's checksum of a local file
            files.write(f"{folder}/{name}", content.getvalue().to_pybytes())
            removed += len(offers) - len(allowed)
    return removed
