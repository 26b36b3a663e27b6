"""`peakflow pack`, and the doctor's checks of YARN, Kubernetes, Kerberos and HDFS's NameNodes."""

import argparse

from peakflow.flow import config, connections
from peakflow.flow.airflow_internals import find_connection
from peakflow.flow.connections import kerberos
from peakflow.flow.connections.storage import files_for
from peakflow.flow.session import cluster, preflight, scripts
from peakflow.flow.session import yarn_environment as packs
from peakflow.flow.session.site_server import site_server
from peakflow.flow.session.submission import Submission


def pack(_: argparse.Namespace) -> None:
    """Put this machine's Python and Spark where YARN's containers find them."""
    print(f"Jobs on YARN will run with {packs.pack()}")


def login() -> str | None:
    """Log in to Kerberos if peakflow needs it. A site may have turned it on only for other DAGs."""
    is_needed = config.site().root.startswith("hdfs://") or _master() == "yarn"
    return kerberos.log_in() if kerberos.is_on() and is_needed else None


def namenodes() -> str | None:
    if not (root := config.site().root).startswith("hdfs://"):
        return None
    files_for(root)  # names a missing package or connection
    from peakflow.flow.connections.storage.webhdfs import check_failover

    return check_failover(connections.connection("webhdfs_default"), root)


def on_yarn() -> str | None:
    if _master() != "yarn":
        return None
    nodes = scripts.yarn_nodes(_checked_submission())
    return f"{nodes}; Python and Spark from {packs.find() or 'the nodes and each job: no pack'}"


def on_kubernetes() -> str | None:
    if not _master().startswith("k8s://"):
        return None
    _checked_submission()
    return "the settings are whole; its API server was not asked"


def _checked_submission() -> Submission:
    submission = Submission(preflight.spark_connection(connections.DEFAULT_SPARK_CONN_ID))
    databases = [connections.default_results_conn_id()]
    cluster.check(submission, config.site().spark_conf, [config.root()], databases)
    return submission


def _master() -> str:
    """Return Spark's master, or "" if the connection is missing or names a Connect server."""
    if (spark := find_connection(connections.DEFAULT_SPARK_CONN_ID)) is None or site_server(spark):
        return ""
    return Submission(spark).master
