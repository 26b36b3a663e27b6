"""The Airflow that lives under PEAKFLOW_HOME: SQLite, local files and local Spark."""

import base64
import fcntl
import json
import os
import secrets
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from peakflow.dag_folder import DAG_FOLDER
from peakflow.errors import InputError

# Written once, and the user's to edit from then on. Airflow expands the variables.
_CONFIG = """\
[peakflow]
root = $PEAKFLOW_HOME/storage
cache = $PEAKFLOW_HOME/cache
pool = peakflow_spark

# Site-wide defaults for a DAG's Params, which the nightly runs use:
# [peakflow_friend_groups]
# table = users
# date_column = created_at

[core]
dags_folder = $PEAKFLOW_DAGS
default_timezone = utc
load_examples = False
parallelism = 4
fernet_key = {fernet_key}

[database]
sql_alchemy_conn = sqlite:///$PEAKFLOW_HOME/airflow/airflow.db?timeout=120

[api]
host = 127.0.0.1
secret_key = {secret_key}

[api_auth]
jwt_secret = {jwt_secret}

[dag_processor]
parsing_processes = 1
min_file_process_interval = 120
"""

_CONNECTIONS = {
    "peakflow_db": {"conn_type": "sqlite", "host": "$PEAKFLOW_HOME/peakflow.db"},
    "spark_default": {"conn_type": "spark", "host": "local[*]"},
}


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
    with (folder / "set-up").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        _write_config(folder / "airflow.cfg")
        stamp.seek(0)
        done_for, airflow = stamp.read().split(), version("apache-airflow-core")
        # A metadata database that the environment names is somebody else's to migrate.
        if airflow not in done_for and "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN" not in os.environ:
            print(f"Setting up Airflow in {folder} ...", file=sys.stderr)
            _in_another_process(folder / "set-up.log")
            stamp.write(f"{airflow}\n")


def _write_config(file: Path) -> None:
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(
            _CONFIG.format(
                fernet_key=base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
                secret_key=secrets.token_hex(32),
                jwt_secret=secrets.token_hex(64),
            )
        )


def _in_another_process(log: Path) -> None:
    with log.open("w") as output:
        command = [sys.executable, "-m", __name__]
        if subprocess.run(command, stdout=output, stderr=subprocess.STDOUT).returncode:
            raise InputError(
                f"Setting up Airflow failed: {log.read_text().splitlines()[-1]} ({log})"
            )


def _set_up() -> None:
    """Make or upgrade the metadata database, and add what the DAGs need where it is missing."""
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.dag_processing.dagbag import BundleDagBag, sync_bag_to_db
    from airflow.models import Connection, Pool
    from airflow.utils import db

    db.upgradedb()
    for conn_id, fields in _CONNECTIONS.items():
        db.merge_conn(Connection.from_json(json.dumps(fields), conn_id))
    if not Pool.get_pool("peakflow_spark"):
        Pool.create_or_update_pool(
            "peakflow_spark", 2, "Spark jobs at once", include_deferred=False
        )
    bundles = DagBundlesManager()
    bundles.sync_bundles_to_db()
    for bundle in bundles.get_all_dag_bundles():
        bag = BundleDagBag(bundle.path, bundle_path=bundle.path, bundle_name=bundle.name)
        sync_bag_to_db(bag, bundle.name, bundle.version)


if __name__ == "__main__":
    _set_up()
