"""The tables that all outputs share. Together they are the ledger."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from peakflow.core.request import DEFAULT_SOURCE_CONN_ID
from peakflow.errors import InputError

# This is increased once in each release that changes a stored table or view. See `migration`.
SCHEMA_VERSION = 5

# These options let MySQL store any text and compare it exactly, whatever the server's defaults.
MYSQL_OPTIONS: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
RESULT_ID = sa.String(32)


class Status(StrEnum):
    WRITING = "writing"
    PUBLISHED = "published"  # the only one that the views show
    REPLACED = "replaced"  # by a later result for its day; a rollback brings it back
    WITHDRAWN = "withdrawn"
    ABANDONED = "abandoned"  # its attempt never finished
    EXPIRED = "expired"


metadata = sa.MetaData()

versions = sa.Table(
    "peakflow_schema",
    metadata,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
)
outputs = sa.Table(
    "peakflow_outputs",
    metadata,
    sa.Column("output", sa.String(64), primary_key=True),
    sa.Column("pipeline", sa.String(250), nullable=False),
    sa.Column("source_table", sa.String(255), nullable=False),
    sa.Column("id_kind", sa.String(16), nullable=False),
    sa.Column("next_cluster_id", sa.BigInteger, nullable=False),
    sa.Column(
        "source_conn_id", sa.String(250), nullable=False, server_default=DEFAULT_SOURCE_CONN_ID
    ),
    sa.Column("schema_version", sa.Integer),  # of its own tables and views; NULL is 3 or less
    **MYSQL_OPTIONS,
)
runs = sa.Table(
    "peakflow_runs",
    metadata,
    sa.Column("result_id", RESULT_ID, primary_key=True),
    sa.Column("dag_id", sa.String(250), nullable=False),
    sa.Column("run_id", sa.String(250), nullable=False),
    sa.Column("output", sa.String(64), nullable=False),
    sa.Column("day", sa.Date, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("row_count", sa.BigInteger, nullable=False),
    sa.Column("cluster_count", sa.Integer, nullable=False),
    sa.Column("unclustered_count", sa.BigInteger, nullable=False),
    sa.Column("rounds", sa.Integer, nullable=False),
    sa.Column("converged", sa.Boolean, nullable=False),
    sa.Column("version", sa.String(32), nullable=False),
    sa.Column("folder", sa.Text, nullable=False),
    sa.Column("stamp", sa.String(32), nullable=False),  # of the files that it was published from
    sa.Column("replaces", RESULT_ID),
    sa.Column("started_at", sa.DateTime, nullable=False),  # when its rows were read, in UTC
    sa.Column("changed_at", sa.DateTime, nullable=False),
    sa.Column("task_group", sa.String(250), nullable=False, server_default=""),
    sa.Column("root", sa.Text),  # the storage root, or NULL for the site's default
    sa.Column("metrics", sa.JSON),
    sa.Column("builds_on", RESULT_ID),
    # Where its rows are, or NULL if they are in this database.
    sa.Column("parquet_folder", sa.Text),
    sa.Column("removed_tables", sa.JSON),  # the names of the tables that retention removed early
    sa.Column("notice", sa.Text),  # why it could not build on the result before it
    sa.Index("peakflow_runs_by_day", "output", "status", "day"),
    **MYSQL_OPTIONS,
)
parts = sa.Table(
    "peakflow_parts",
    metadata,
    sa.Column("result_id", RESULT_ID, primary_key=True),
    sa.Column("name", sa.String(32), primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
    **MYSQL_OPTIONS,
)
pinned_names = sa.Table(
    "peakflow_names",
    metadata,
    sa.Column("output", sa.String(64), primary_key=True),
    sa.Column("stable_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),
    **MYSQL_OPTIONS,
)
hidden_ids = sa.Table(
    "peakflow_hidden",
    metadata,
    sa.Column("output", sa.String(64), primary_key=True),
    sa.Column("stable_id", sa.BigInteger, primary_key=True, autoincrement=False),
    **MYSQL_OPTIONS,
)


def version_of(connection: sa.Connection) -> int | None:
    """Return the ledger's schema version, or None if there is no ledger. Refuse a later one."""
    if not sa.inspect(connection).has_table(versions.name):
        return None
    version = connection.scalar(sa.select(versions.c.version))
    if version is not None and version > SCHEMA_VERSION:
        raise InputError(
            f"The result tables have schema version {version}, and this peakflow reads version "
            f"{SCHEMA_VERSION}. Upgrade peakflow."
        )
    return version


def exists(connection: sa.Connection) -> bool:
    return version_of(connection) is not None


def create(connection: sa.Connection) -> None:
    if not exists(connection):
        metadata.create_all(connection)
        connection.execute(versions.insert().values(version=SCHEMA_VERSION))
