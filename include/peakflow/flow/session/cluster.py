"""What YARN, Kubernetes and Kerberos need, so that a job that could not work is never started."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.airflow_internals import find_connection
from peakflow.flow.connections import kerberos
from peakflow.flow.connections.storage.hdfs_hosts import HADOOP_CONF_VARIABLES
from peakflow.flow.session import preflight, yarn_environment
from peakflow.flow.session.submission import Submission

_KEYTAB, _PRINCIPAL = "spark.kerberos.keytab", "spark.kerberos.principal"
_IMAGE = "spark.kubernetes.container.image"
_OTHER_IMAGES = (
    "spark.kubernetes.executor.container.image",
    "spark.kubernetes.executor.podTemplateFile",
)


def check(
    submission: Submission, conf: Mapping[str, Any], folders: list[str], databases: list[str]
) -> None:
    """Refuse a setup in which jobs could not start, log in, or reach the folders and databases."""
    if conf.get("spark.submit.deployMode", "client") != "client":
        raise InputError("spark.submit.deployMode must be client. Take it out of spark_conf.")
    if submission.master == "yarn":
        _check_hadoop_conf()
        check_reach("YARN", folders, databases)
        yarn_environment.find()
    elif submission.master.startswith("k8s://"):
        check_reach("Kubernetes", folders, databases)
        _check_image(submission, conf)
    if submission.arguments.get("use_krb5ccache") and not os.environ.get("KRB5CCNAME"):
        raise InputError("use_krb5ccache needs the variable KRB5CCNAME to name the ticket cache.")
    keytab = submission.arguments.get("keytab") or conf.get(_KEYTAB)
    if keytab or submission.keytab_in_base64:
        if keytab and _is_literal(keytab) and not os.access(keytab, os.R_OK):
            raise InputError(f"Spark's keytab {keytab} is missing or unreadable.")
        if not (submission.arguments["principal"] or conf.get(_PRINCIPAL)):
            raise InputError("Spark is given a keytab, but no principal. Name both.")
    elif _needs_login(submission, folders):
        kerberos.log_in()


def login_conf(submission: Submission, folders: Iterable[str]) -> dict[str, str]:
    """Return the conf that gives Spark Airflow's keytab, with which Spark renews its tokens."""
    keytab = kerberos.site_keytab() if _needs_login(submission, folders) else None
    # Spark takes no keytab beside either of these two.
    if keytab is None or submission.arguments.keys() & {"proxy_user", "use_krb5ccache"}:
        return {}
    return {_KEYTAB: str(keytab.path), _PRINCIPAL: keytab.principal}


def _is_literal(value: Any) -> bool:
    return isinstance(value, str) and "{" not in value


def _needs_login(submission: Submission, folders: Iterable[str]) -> bool:
    on_hdfs = any(folder.startswith("hdfs://") for folder in folders)
    return kerberos.is_on() and (submission.master == "yarn" or on_hdfs)


def _check_hadoop_conf() -> None:
    folders = {name: os.environ[name] for name in HADOOP_CONF_VARIABLES if os.environ.get(name)}
    if any(Path(folder, "yarn-site.xml").exists() for folder in folders.values()):
        return
    if _mentions(preflight.spark_conf_folder() / "spark-env.sh", HADOOP_CONF_VARIABLES):
        return
    causes = [f"{name} is {folder}, which has no yarn-site.xml" for name, folder in folders.items()]
    raise InputError(
        f"Spark's master is YARN, but {causes[0] if causes else 'HADOOP_CONF_DIR is not set'}. "
        "On Airflow's workers, set it to the folder of the cluster's configuration."
    )


def check_reach(cluster: str, folders: list[str], databases: list[str]) -> None:
    if config.site().shared_folders:
        return
    way_out = "or set [peakflow] shared_folders = true if every node has it at that path."
    for folder in folders:
        if folder.startswith(("/", "file://")):
            raise InputError(
                f"{folder} is a local folder, which executors on {cluster} cannot reach. "
                f"Use HDFS or object storage, {way_out}"
            )
    for conn_id in databases:
        if (found := find_connection(conn_id)) and found.conn_type == "sqlite":
            raise InputError(
                f"The connection {conn_id!r} is to a SQLite file, which executors on {cluster} "
                f"cannot reach. Use a database server, {way_out}"
            )


def _check_image(submission: Submission, conf: Mapping[str, Any]) -> None:
    settings = (_IMAGE, *_OTHER_IMAGES)
    own_file = submission.arguments.get("properties_file")
    defaults = Path(own_file or preflight.spark_conf_folder() / "spark-defaults.conf")
    if conf.keys().isdisjoint(settings) and not _mentions(defaults, settings):
        raise InputError(
            f"Spark's master is Kubernetes, but its executors have no image. Set {_IMAGE} in "
            "[peakflow] spark_conf."
        )


def _mentions(file: Path, names: Iterable[str]) -> bool:
    lines = file.read_text(errors="replace").splitlines() if file.is_file() else []
    return any(name in line.partition("#")[0] for name in names for line in lines)
