"""The `spark-submit` command for a Spark connection and an operator's arguments.

The Spark provider has no public way to build this command without running it, so the fields that
it documents are read here. A test compares the result with the provider's own command.
"""

import base64
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow.sdk import Connection

from peakflow.errors import InputError, choices
from peakflow.flow.airflow_internals import kerberos_principal

# The arguments of `SparkSubmitOperator` that `spark-submit` takes under the same name.
_OPTIONS = (
    *("driver_memory", "executor_memory", "executor_cores", "total_executor_cores"),
    *("num_executors", "files", "archives", "jars", "packages", "exclude_packages"),
    *("repositories", "driver_class_path", "properties_file", "keytab", "principal", "proxy_user"),
)
# All the arguments of `SparkSubmitOperator` that are the user's to set.
SUBMIT_ARGUMENTS = (*_OPTIONS, "yarn_queue", "spark_binary", "verbose", "use_krb5ccache")

_BINARIES = ("spark-submit", "spark2-submit", "spark3-submit")  # all that a connection may run
_KEYTAB_IN_BASE64 = re.compile(r"\s*BQ[I-L]")  # a keytab begins with the bytes 5 and 2
_SECRET = re.compile(r"(?is)((?:secret|password|token|access.?key|account.key)[^=]*=).*")


class Submission:
    """Combines a connection with an operator's arguments. Where both give a value, the latter win.

    The deploy mode is always `client`, even if the site's spark-defaults.conf names the other.
    """

    def __init__(self, connection: Connection, **arguments: Any) -> None:
        extra = connection.extra_dejson
        defaults = {
            "yarn_queue": extra.get("queue"),
            "spark_binary": extra.get("spark-binary") or _BINARIES[0],
            "principal": extra.get("principal"),
        }
        self.master = _master(connection)
        self.arguments: dict[str, Any] = defaults | {
            name: value for name, value in arguments.items() if value
        }
        self.keytab_in_base64 = None if arguments.get("keytab") else extra.get("keytab")
        self._namespace = extra.get("namespace") if self.master.startswith("k8s://") else None
        if defaults["spark_binary"] not in _BINARIES or extra.get("spark-home"):
            raise InputError(
                f"The connection {connection.conn_id!r} may have no spark-home, and its "
                f"spark-binary must be one of: {choices(_BINARIES)}."
            )
        if self.keytab_in_base64 and not _KEYTAB_IN_BASE64.match(self.keytab_in_base64):
            raise InputError(
                f"The keytab in the connection {connection.conn_id!r} must be the file's content, "
                "as `base64 FILE` prints it."
            )

    def command(self, conf: Mapping[str, str], folder: Path) -> list[str]:
        """Return `spark-submit` and its options, up to the script.

        The connection's keytab, if it has one, is written to `folder`, which must be private.
        """
        given, conf = dict(self.arguments), dict(conf)
        if self._namespace:
            conf.setdefault("spark.kubernetes.namespace", self._namespace)
        if self.keytab_in_base64:
            given["keytab"] = folder / "spark.keytab"
            given["keytab"].write_bytes(base64.b64decode(self.keytab_in_base64))
        if given.get("use_krb5ccache"):
            conf["spark.kerberos.renewal.credentials"] = "ccache"
            given["principal"] = given["principal"] or kerberos_principal()
        options = [
            ("master", self.master),
            *(("conf", f"{name}={value}") for name, value in conf.items()),
            *((name.replace("_", "-"), given.get(name)) for name in (*_OPTIONS, "name")),
            ("queue", given["yarn_queue"]),
            ("deploy-mode", "client"),
        ]
        words = [word for name, value in options if value for word in (f"--{name}", str(value))]
        return [given["spark_binary"], *words, *(["--verbose"] if given.get("verbose") else [])]


def masked(command: list[str]) -> str:
    """Return a command for the log, without the values of settings that look like secrets."""
    return shlex.join(_SECRET.sub(r"\1******", word) for word in command)


def _master(connection: Connection) -> str:
    """Return the master's URL. Airflow's form keeps it in the host, but a URI splits it up."""
    kind, host, port = connection.conn_type, connection.host or "", connection.port
    is_whole = kind == "spark" and host and ("://" in host or not port)
    master = (host if is_whole else f"{kind}://{host}") + (f":{port}" if port else "")
    return "yarn" if master == "yarn://" else master
