"""`peakflow doctor`: check what the DAGs need, and say how to mend what is amiss."""

import argparse
import socket
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlsplit

import sqlalchemy as sa
from rich.filesize import decimal

from peakflow.cli import airflow_checks, hadoop
from peakflow.cli.ledgers import ledgers
from peakflow.core.request import DEFAULT_SOURCE_CONN_ID
from peakflow.errors import InputError, error_line
from peakflow.flow import airflow_internals, config, connections
from peakflow.flow.connections import databases, sources
from peakflow.flow.session import hive, preflight
from peakflow.flow.session.site_server import site_server
from peakflow.pipeline import result_kind
from peakflow.report.wording import count
from peakflow.results import ledger_tables, outputs
from peakflow.results.queries.sizes import output_size
from peakflow.store.database import connect


class Check(NamedTuple):
    """One check. `look` returns what it found, returns None if it does not apply, or raises."""

    name: str
    look: Callable[[], str | None]
    advice: str


def _checks() -> list[Check]:
    source, spark = DEFAULT_SOURCE_CONN_ID, connections.DEFAULT_SPARK_CONN_ID
    return [
        Check("Java", _if_spark_starts_here(preflight.java), "Check JAVA_HOME."),
        Check(
            "Spark",
            _if_spark_starts_here(lambda: preflight.check_spark_version(preflight.spark_home())),
            "Check SPARK_HOME.",
        ),
        Check("Spark master", _master, f"Start it, or correct the connection {spark!r}."),
        Check("Kerberos", hadoop.login, "Check the KDC, and krb5.conf."),
        Check("NameNodes", hadoop.namenodes, "Start them, or correct 'webhdfs_default'."),
        Check("YARN", hadoop.on_yarn, "Check the ResourceManager, and yarn-site.xml."),
        Check("Kubernetes", hadoop.on_kubernetes, f"Correct the connection {spark!r}."),
        Check("Spark pool", _pool, "Run `airflow db migrate`."),
        Check("Source", _source, _database_advice(source)),
        Check("Hive metastore", _metastore, "Start it, or correct hive.metastore.uris."),
        Check(
            "Results",
            lambda: _database(connections.default_results_conn_id()),
            _database_advice(connections.DEFAULT_RESULTS_CONN_ID),
        ),
        Check("Outputs", _output_sizes, "The login may not read the database's own statistics."),
        Check(
            "Storage",
            lambda: preflight.storage(config.root()),
            "Check [peakflow] root, its permissions, and for HDFS the connection "
            "'webhdfs_default' and the DataNodes.",
        ),
        Check(
            "Spark on object storage",
            airflow_checks.spark_on_object_storage,
            "Check the root's connection, and that Java trusts its server.",
        ),
        Check("Celery", airflow_checks.celery, "Start the broker, or correct [celery] broker_url."),
        Check("Report tab", airflow_checks.report_tab, "Start the API server, or check base_url."),
        Check("OpenLineage", airflow_checks.open_lineage, "Correct [openlineage] transport."),
    ]


def run(_: argparse.Namespace) -> int:
    faults = 0
    for name, look, advice in _checks():
        try:
            if (found := look()) is not None:
                print(f"ok    {name}: {found}")
        except Exception as error:
            faults += 1
            print(f"FAIL  {name}: {error_line(error)}")
            if not isinstance(error, InputError):  # an InputError gives its own advice
                print(f"      {advice}")
    return 1 if faults else 0


def _if_spark_starts_here(look: Callable[[], str]) -> Callable[[], str | None]:
    def unless_the_site_has_a_server() -> str | None:
        spark = airflow_internals.find_connection(connections.DEFAULT_SPARK_CONN_ID)
        return None if spark and site_server(spark) else look()

    return unless_the_site_has_a_server


def _master() -> str:
    spark = preflight.spark_connection(connections.DEFAULT_SPARK_CONN_ID)
    if server := site_server(spark):
        from peakflow.spark.client import session_on

        with session_on(server) as session:
            return f"Spark Connect {session.version} at {server.host}:{server.port}"
    master = f"{spark.host or spark.conn_type}{f':{spark.port}' if spark.port else ''}"
    address = urlsplit(master if "://" in master else f"spark://{master.partition('[')[0]}")
    if address.scheme == "spark" and "," not in master and address.port:
        socket.create_connection((address.hostname, address.port), timeout=5).close()
    return master


def _pool() -> str:
    name = config.site().pool
    if (slots := airflow_internals.pool_slots(name)) is None:
        raise InputError(f"There is no pool {name!r}. Run `airflow pools set {name} 2 Spark`.")
    return f"{name}, {slots} slots"


def _database(conn_id: str) -> str:
    url = connections.url_of(conn_id)
    with connect(url).connect() as connection:
        ledger_tables.exists(connection)
    return sa.make_url(url).set(query={}).render_as_string(hide_password=True)


def _source() -> str:
    source = connections.connection(DEFAULT_SOURCE_CONN_ID)
    if databases.has_url(source):
        return _database(source.conn_id)
    tables = sa.inspect(sources.source_engine(source.conn_id)).get_table_names()
    return f"{source.conn_type}, through its provider: {count(len(tables), 'table')}"


def _metastore() -> str | None:
    return hive.check_metastore(config.site().spark_conf)


def _output_sizes() -> str | None:
    def days_kept(option: str | None) -> int:
        longest = config.site().keep_result_days
        own = config.retention_days(option)
        return longest if own is None else min(longest, own)

    try:
        engines = ledgers(None)
    except (InputError, ConnectionError, sa.exc.OperationalError):
        return None  # the Results check has already reported this fault
    lines = []
    for engine in engines.values():
        with engine.connect() as connection:
            for output in outputs.names(connection):
                size = output_size(connection, output, days_kept, result_kind)
                lines.append(
                    f"{output} holds {decimal(size.stored)} in {count(size.results, 'result')}, "
                    f"grows {decimal(size.a_night)} a night, and stops at {decimal(size.level)}"
                )
    return "\n               ".join(lines) or None


def _database_advice(conn_id: str) -> str:
    return f"Start the server, or correct the connection {conn_id!r}."
