"""Reaching a run's source: a database, a warehouse behind its provider, or a lake."""

from dataclasses import replace
from itertools import filterfalse
from typing import Any

import sqlalchemy as sa

from peakflow.core.lake_names import is_hive_table, is_in_lake, lake_name
from peakflow.core.request import SOURCE_URL, Request
from peakflow.errors import InputError
from peakflow.flow.connections import connection
from peakflow.flow.connections.databases import database_url, has_url
from peakflow.flow.connections.storage import files_for
from peakflow.pipeline import plan_export
from peakflow.sources.lake.formats import format_of
from peakflow.store import provider
from peakflow.store.database import connect

_LONGEST_NAME = 255  # as the ledger stores it


def source_engine(conn_id: str) -> sa.Engine:
    source = connection(conn_id)
    return connect(database_url(source)) if has_url(source) else provider.engine(source)


def source_secrets(request: Request) -> dict[str, Any]:
    """Return the secrets with which the export logs in to the source."""
    if is_in_lake(request.settings.table):
        return {}
    source = connection(request.source_conn_id)
    if has_url(source):
        return {SOURCE_URL: database_url(source)}
    return {provider.CONNECTION: source}


def find_source(request: Request) -> tuple[str, Request]:
    """Check as much of the table as can be seen without Spark.

    Return the table's real name, and the request with the columns that were picked.
    """
    if not is_in_lake(request.settings.table):
        plan = plan_export(source_engine(request.source_conn_id), request)
        picked = replace(request, columns=plan.rows.columns, left_out=plan.left_out)
        return plan.rows.source.name, picked
    names = list(map(lake_name, request.settings.tables))
    if len(names[0]) > _LONGEST_NAME:
        raise InputError(f"table may have at most {_LONGEST_NAME} characters.")
    for name in filterfalse(is_hive_table, names):
        if not files_for(name).names(name):
            raise InputError(f"{name} is no folder, or is empty. Name a folder of Parquet files.")
        format_of(files_for(name), name)
    return names[0], request
