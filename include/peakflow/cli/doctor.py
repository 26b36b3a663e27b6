"""`peakflow doctor`: check what the DAGs need, and say how to mend what is amiss."""

import argparse
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

import sqlalchemy as sa

from peakflow.errors import InputError


def add_commands(commands: argparse._SubParsersAction) -> None:
    command = commands.add_parser("doctor", help="check Java, Spark, connections and storage")
    command.set_defaults(run=_examine)


def _examine(_: argparse.Namespace) -> int:
    from peakflow.flow import preflight, site
    from peakflow.flow.spark_version import check_spark_version

    checks: list[tuple[str, Callable[[], object], str]] = [
        ("Java", preflight.java, "Check JAVA_HOME."),
        ("Spark", lambda: check_spark_version(preflight.spark_home()), "Check SPARK_HOME."),
        ("Spark master", _master, f"Start it, or correct the connection {site.SPARK!r}."),
        ("Spark pool", _pool, "Run `airflow db migrate`."),
        ("Source", lambda: _database(site.source_url()), _mend_database(site.SOURCE)),
        ("Results", lambda: _database(site.results_url()), _mend_database(site.RESULTS)),
        (
            "Storage",
            lambda: preflight.storage(site.root()),
            "Check [peakflow] root, its permissions, and for HDFS the connection "
            "'webhdfs_default' and the DataNodes.",
        ),
    ]
    faults = 0
    for name, check, advice in checks:
        try:
            print(f"ok    {name}: {check()}")
        except Exception as error:
            faults += 1
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            print(f"FAIL  {name}: {cause}")
            if not isinstance(error, InputError):  # whose message has its own way out
                print(f"      {advice}")
    return 1 if faults else 0


def _master() -> str:
    from peakflow.flow import preflight

    master = preflight.spark_connection()
    address = urlsplit(master if "://" in master else f"spark://{master.partition('[')[0]}")
    if address.scheme == "spark" and "," not in master and address.port:
        socket.create_connection((address.hostname, address.port), timeout=5).close()
    return master


def _pool() -> str:
    from airflow.models import Pool

    from peakflow.flow import site

    name = site.option("pool")
    if (pool := Pool.get_pool(name)) is None:
        raise InputError(f"There is no pool {name!r}. Run `airflow pools set {name} 2 Spark`.")
    return f"{name}, {pool.slots} slots"


def _database(url: str) -> str:
    from peakflow.store import ledger_tables
    from peakflow.store.database import connect

    with connect(url).connect() as connection:
        ledger_tables.exists(connection)
    return sa.make_url(url).set(query={}).render_as_string(hide_password=True)


def _mend_database(conn_id: str) -> str:
    return f"Start the server, or correct the connection {conn_id!r}."
