"""What a job read and wrote, under the names that OpenLineage's conventions give them.

Only a host, a port and a database are taken from a connection, so no name holds a secret.
"""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import unquote

import sqlalchemy as sa
from airflow.sdk import Connection

from peakflow.core.lake_names import HIVE, is_hive_table, is_in_lake, lake_name
from peakflow.errors import error_line
from peakflow.flow import config
from peakflow.flow.connections import connection, sources
from peakflow.flow.connections.databases import has_url
from peakflow.flow.session import hive
from peakflow.flow.tasks.run import Run, log
from peakflow.pipeline import PUBLISH, Job, result_kind
from peakflow.results import outputs
from peakflow.results.parquet import output_folder
from peakflow.sources.database_table import Source
from peakflow.storage.object_location import object_location

_SCHEMES = {"postgresql": "postgres", "mariadb": "mysql"}
_PORTS = {"postgres": 5432, "mysql": 3306}


class DatasetName(NamedTuple):
    namespace: str
    name: str


def reports_lineage() -> bool:
    if not find_spec("airflow.providers.openlineage"):
        return False
    from airflow.providers.openlineage.conf import is_disabled

    return not is_disabled()


def openlineage_of(run: Run, job: Job, conf: Mapping[str, str]) -> Any:
    """Return the lineage of a finished job, or None if OpenLineage is off.

    The task computes it, because the provider asks from a fork that has only seconds to answer.
    """
    if not reports_lineage():
        return None
    from airflow.providers.openlineage.extractors import OperatorLineage
    from openlineage.client.event_v2 import InputDataset, OutputDataset

    try:
        read, written = datasets_of(run, job, conf)
    except Exception as error:  # a fault in lineage must not fail a finished job
        log.warning("No datasets are reported to OpenLineage: %s", error_line(error))
        return None
    return OperatorLineage(
        inputs=[InputDataset(**each._asdict()) for each in read],
        outputs=[OutputDataset(**each._asdict()) for each in written],
    )


def datasets_of(run: Run, job: Job, conf: Mapping[str, str]) -> tuple[list[DatasetName], ...]:
    """Return a job's inputs and outputs, without the run's own folder, which is new each night.

    The last job also lists the source as its input, which links the source to the result.
    """
    pipeline = run.pipeline
    last = PUBLISH if pipeline.results else pipeline.jobs[-1]
    read = _inputs(run, conf) if job in (pipeline.jobs[0], last) else []
    return read, _outputs(run) if job == last else []


def _inputs(run: Run, conf: Mapping[str, str]) -> list[DatasetName]:
    request = run.request
    if run.pipeline.follows:
        return [folder_name(request.input)]
    tables = request.settings.tables
    if is_in_lake(tables[0]):
        return [_lake_table_name(lake_name(each), conf) for each in tables]
    conn_id = request.source_conn_id
    engine = sources.source_engine(conn_id)
    found = [Source.find(engine, each) for each in tables]
    return [table_name(engine, each.schema, each.table, connection(conn_id)) for each in found]


def _outputs(run: Run) -> list[DatasetName]:
    request = run.request
    if not run.pipeline.results:
        return [folder_name(request.output)]
    engine, output = run.results(), request.settings.output
    with engine.connect() as database:
        views = outputs.tables_of(database, output, result_kind).views()
    names = [table_name(engine, None, view) for view, _ in views]
    if request.settings.store_in == "parquet":
        names.append(folder_name(output_folder(request.root, output)))
    return names


def folder_name(location: str) -> DatasetName:
    if place := object_location(location):
        return DatasetName(f"{place.service.scheme}://{place.bucket}", place.key or "/")
    scheme, is_uri, rest = location.partition("://")
    if not is_uri or scheme == "file":
        return DatasetName("file", rest or location)
    authority, _, path = rest.partition("/")
    return DatasetName(f"{scheme}://{authority.rpartition('@')[2]}", f"/{path}")


def table_name(
    engine: sa.Engine, schema: str | None, table: str, source: Connection | None = None
) -> DatasetName:
    """Return a table's dataset name. The engine must have connected, to know its schema."""
    url, dialect = engine.url, engine.dialect
    scheme = _SCHEMES.get(url.get_backend_name(), url.get_backend_name())
    if scheme == "sqlite":  # OpenLineage has no convention for SQLite
        path = url.database or ""
        path = unquote(path.removeprefix("file:")) if path.startswith("file:") else path
        return DatasetName(f"sqlite://{path}", table)
    port = url.port or _PORTS.get(scheme)
    namespace = f"{scheme}://{url.host or 'localhost'}{f':{port}' if port else ''}"
    # Some URLs have `catalog/schema` for a database. In MySQL, a schema is a database.
    database = (url.database or "").partition("/")[0] if scheme != "mysql" else None
    if source and not has_url(source) and (known := _from_provider(source)):
        namespace, database = known
    parts = filter(None, [database, schema or dialect.default_schema_name, table])
    if dialect.requires_name_normalize:  # SQLAlchemy shows such a database's names in lower case
        return DatasetName(namespace, ".".join(str(dialect.denormalize_name(p)) for p in parts))
    return DatasetName(namespace, ".".join(parts))


def _from_provider(source: Connection) -> tuple[str, str | None] | None:
    """Return the namespace and the database that the provider's own operators report."""
    describe = getattr(source.get_hook(), "get_openlineage_database_info", None)
    if (info := describe and describe(source)) is None:
        return None
    return f"{info.scheme}://{info.authority}" if info.authority else info.scheme, info.database


def _lake_table_name(name: str, conf: Mapping[str, str]) -> DatasetName:
    if not is_hive_table(name):
        return folder_name(name)
    server = hive.metastore_address({**config.site().spark_conf, **conf})
    return DatasetName(f"hive://{server}" if server else "hive", name.removeprefix(HIVE))
