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
from peakflow.pipeline import find_pipeline
from peakflow.storage.files import locate

_OLDEST_JAVA = 17
_GET_JAVA = (
    f"Install Java {_OLDEST_JAVA} or later: `apt install default-jre-headless` or "
    "`brew install openjdk@17`."
)
_OLDEST_SPARK = (4, 1)  # the first version with `DataFrame.repartitionById`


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


def spark_conf_folder() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or spark_home() / "conf")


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


def check_spark_version(home: Path) -> str:
    """Describe a Spark installation, or refuse it if it is too old. An unknown version passes."""
    jars = " ".join(jar.name for jar in home.glob("jars/spark-core_*.jar"))
    version = re.search(r"spark-core_[\d.]+-((\d+)\.(\d+)\.\d+)", jars)
    if version is None:
        return f"Spark of an unknown version in {home}"
    found = f"Spark {version[1]} in {home}"
    if (int(version[2]), int(version[3])) < _OLDEST_SPARK:
        raise InputError(
            f"{found} is too old. Point SPARK_HOME at Spark {_OLDEST_SPARK[0]}.{_OLDEST_SPARK[1]} "
            "or later, or unset it to use the pyspark package that peakflow installs."
        )
    python = home / "version.py"  # where the home is the pyspark package
    if python.exists() and version[1] not in python.read_text():
        raise InputError(
            f"pyspark-client has overwritten {found} with another version's files. Run "
            f"`pip install --force-reinstall --no-deps pyspark=={version[1]}`."
        )
    return found
