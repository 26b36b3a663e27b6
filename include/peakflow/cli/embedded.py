"""The Airflow that lives under PEAKFLOW_HOME: SQLite, local files and local Spark."""

import base64
import fcntl
import json
import os
import secrets
import subprocess
import sys
from configparser import RawConfigParser
from importlib.metadata import version
from pathlib import Path

from peakflow.core.dag_folder import DAG_FOLDER
from peakflow.core.version import __version__
from peakflow.errors import InputError

# A home gets one copy, which is the user's to edit from then on. Airflow expands its variables.
_CONFIG = Path(__file__).with_name("embedded.cfg")

_CONNECTIONS = {
    "peakflow_db": {"conn_type": "sqlite", "host": "$PEAKFLOW_HOME/peakflow.db"},
    "spark_default": {"conn_type": "spark", "host": "local[*]"},
}
_POOLS = {"peakflow_spark": 2}
_SQLITE_CONNECT_ARGS = "peakflow.cli.sqlite_savepoints.CONNECT_ARGS"
_LOCAL_BUNDLE = "airflow.dag_processing.bundles.local.LocalDagBundle"
_SECONDS_TO_SEE_A_NEW_FILE = 10


def home() -> Path:
    return Path(os.environ.get("PEAKFLOW_HOME") or ".peakflow").expanduser().resolve()


def use_other(airflow_home: Path) -> None:
    if not airflow_home.is_dir():
        raise InputError(f"--airflow-home: there is no folder {airflow_home}.")
    os.environ["AIRFLOW_HOME"] = str(airflow_home.resolve())


def activate() -> None:
    """Point this process at the embedded Airflow, setting it up on first use."""
    folder = home() / "airflow"
    os.environ.update(
        PEAKFLOW_HOME=str(home()),
        PEAKFLOW_DAGS=str(DAG_FOLDER),
        AIRFLOW_HOME=str(folder),
        AIRFLOW_CONFIG=str(folder / "airflow.cfg"),
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home() / "dags").mkdir(exist_ok=True)
    with (folder / "set-up").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        _write_config(folder / "airflow.cfg")
        _complete_config(folder / "airflow.cfg")
        stamp.seek(0)
        done_for, versions = stamp.read().split(), f"{version('apache-airflow-core')}+{__version__}"
        # A metadata database that the environment names is somebody else's to migrate.
        if versions not in done_for and "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN" not in os.environ:
            print(f"Setting up Airflow in {folder} ...", file=sys.stderr)
            _set_up_in_subprocess(folder / "set-up.log")
            stamp.write(f"{versions}\n")


def _write_config(file: Path) -> None:
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(
            _CONFIG.read_text().format(
                fernet_key=base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
                secret_key=secrets.token_hex(32),
                jwt_secret=secrets.token_hex(64),
            )
        )


def _complete_config(file: Path) -> None:
    """Set the options that the user has not, in the environment, so that older homes get them."""
    config = RawConfigParser(strict=False)
    config.read(file, encoding="utf-8")
    own_dags = {"path": str(home() / "dags"), "refresh_interval": _SECONDS_TO_SEE_A_NEW_FILE}
    bundles = [
        {"name": "dags-folder", "classpath": _LOCAL_BUNDLE, "kwargs": {}},
        {"name": "peakflow-home", "classpath": _LOCAL_BUNDLE, "kwargs": own_dags},
    ]
    options = {
        ("dag_processor", "dag_bundle_config_list"): json.dumps(bundles),
        # In safe mode, Airflow would silently skip a DAG file that imports only peakflow.
        ("core", "dag_discovery_safe_mode"): "False",
    }
    in_file = config.get("database", "sql_alchemy_conn", fallback="sqlite")
    if os.environ.get("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", in_file).startswith("sqlite"):
        options["database", "sql_alchemy_connect_args"] = _SQLITE_CONNECT_ARGS
    for (section, name), value in options.items():
        if not config.has_option(section, name):
            os.environ.setdefault(f"AIRFLOW__{section}__{name}".upper(), value)


def _set_up_in_subprocess(log: Path) -> None:
    with log.open("w") as output:
        command = [sys.executable, "-m", __name__]
        if subprocess.run(command, stdout=output, stderr=subprocess.STDOUT).returncode:
            raise InputError(
                f"Setting up Airflow failed: {log.read_text().splitlines()[-1]} ({log})"
            )


if __name__ == "__main__":
    from peakflow.flow.airflow_internals import set_up_database

    set_up_database(_CONNECTIONS, _POOLS)
