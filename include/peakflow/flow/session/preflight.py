"""The checks that are made before a job starts, and by `peakflow doctor`."""

import os
import re
import shutil
import subprocess
import uuid
from importlib.util import find_spec
from pathlib import Path

from airflow.sdk import Connection

from peakflow.core.request import Request
from peakflow.errors import InputError
from peakflow.flow.connections import connection
from peakflow.flow.connections.storage import files_for
from peakflow.flow.session.spark_version import check_spark_version
from peakflow.pipeline import find_pipeline
from peakflow.storage.files import locate

_OLDEST_JAVA = 17
_GET_JAVA = (
    f"Install Java {_OLDEST_JAVA} or later: `apt install default-jre-headless` or "
    "`brew install openjdk@17`."
)


def java_program() -> Path:
    """Return the path of the Java that Spark will start."""
    home = os.environ.get("JAVA_HOME")
    program = shutil.which("java", path=f"{home}/bin" if home else None)
    if program is None:
        raise InputError(f"Java is missing from {'JAVA_HOME' if home else 'PATH'}. {_GET_JAVA}")
    return Path(program)


def java() -> str:
    program = java_program()
    said = subprocess.run([program, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', said)
    if version is None or int(version[1]) < _OLDEST_JAVA:
        raise InputError(f"{program} is too old for Spark, or does not start. {_GET_JAVA}")
    return f"Java {version[1]}"


def spark_home() -> Path:
    """Return SPARK_HOME if it is set, and else the folder of the pyspark package."""
    package = find_spec("pyspark")
    installed = Path(package.origin).parent if package and package.origin else Path("pyspark")
    home = Path(os.environ.get("SPARK_HOME") or installed)
    if not (home / "bin/spark-submit").exists():
        raise InputError(
            f"There is no spark-submit in {home / 'bin'}. Point SPARK_HOME at Spark, or unset it "
            "and run `pip install --force-reinstall --no-deps pyspark`."
        )
    check_spark_version(home)
    return home


def spark_connection(conn_id: str) -> Connection:
    spark = connection(conn_id)
    if spark.extra_dejson.get("deploy-mode", "client") != "client":
        raise InputError(
            f"The connection {conn_id!r} must use the client deploy mode: only there is Spark's "
            "driver on the worker, where no one else can reach it."
        )
    return spark


def storage(folder: str) -> str:
    """Check that a file can be written to the folder and read back, and return the folder."""
    files, probe = files_for(folder), f"{folder}/_probe-{uuid.uuid4().hex}"
    try:
        files.write(probe, b"peakflow")
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write to {folder}: {error}. Choose another folder.") from None
    files.read(probe)
    files.delete(probe)
    return folder


def setting_files(request: Request) -> None:
    """Check that each file that a setting names exists.

    The message lists no folder, since whoever triggers a run may name any path of the worker.
    """
    for name in find_pipeline(request.pipeline).file_settings:
        if path := getattr(request.settings, name):
            folder, _, file = locate(request.root, path).rpartition("/")
            if file not in files_for(folder).names(folder):
                raise InputError(f"{name}: no file {file!r} in {folder}.")
