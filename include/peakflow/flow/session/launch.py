"""The command and the environment that a run's own Spark server is started with."""

import os
import re
import sys
import uuid
import zipfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from peakflow.core.spark_conf import CONNECT_MODE, ONE_THREAD, spark_conf
from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.session import preflight, quick_start, yarn_environment
from peakflow.flow.session.keeper import ARCHIVE_DRAFT, Orders
from peakflow.flow.session.lease import OWNER
from peakflow.flow.session.submission import Submission
from peakflow.pipeline import Pipeline

PACKAGE = Path(__file__).resolve().parents[2]
SCRIPTS = PACKAGE / "spark"
SERVER = SCRIPTS / "server.py"

_CODE = "peakflow.zip"
_IDLE_SECONDS = 30  # a busy scheduler starts the next task within this time
_TAGS = "spark.yarn.tags"
# With these, PySpark would be the client of another server.
_NOT_INHERITED = (CONNECT_MODE, "SPARK_REMOTE")


def spark_environment(code: list[Path] | None = None) -> dict[str, str]:
    home = preflight.spark_home()
    folders = [str(each.parent) for each in code or [PACKAGE]]
    paths = dict.fromkeys(filter(None, [*folders, os.environ.get("PYTHONPATH")]))
    return {
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        **{name: value for name, value in os.environ.items() if name not in _NOT_INHERITED},
        "SPARK_HOME": str(home),
        "PATH": os.pathsep.join([str(home / "bin"), os.environ.get("PATH", os.defpath)]),
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONIOENCODING": "utf-8",
        **_kerberos_for_java(),
    }


def server_orders(
    submission: Submission, pipeline: Pipeline, chosen: Mapping[str, str], folder: Path
) -> tuple[Orders, dict[str, str]]:
    """For the keeper of a server with the `chosen` conf. Neither holds a database's URL."""
    master, environment = submission.master, spark_environment(_code(pipeline))
    conf = spark_conf(master) | (
        yarn_environment.with_pack(chosen) if master == "yarn" else dict(chosen)
    )
    _keep_temporary_files_in(folder, environment)
    archive = kill_command = None
    if master.startswith("local"):
        environment |= ONE_THREAD | {"SPARK_LOCAL_IP": "127.0.0.1"}
        conf.setdefault("spark.hadoop.hadoop.tmp.dir", environment["TMPDIR"])  # for uploads' parts
        if cache := config.site().cache:
            archive = quick_start.use_cache(Path(cache), conf, environment, folder / ARCHIVE_DRAFT)
    else:
        _add(conf, "spark.submit.pyFiles", str(zip_code(pipeline, folder)))
        _add(conf, "spark.executorEnv.PYTHONPATH", _CODE, os.pathsep)
    if python := conf.get("spark.pyspark.python"):  # which a Connect server takes from here alone
        environment["PYSPARK_PYTHON"] = python
    if master == "yarn":
        # Ending the driver is not enough: an application that waits in its queue would stay there.
        tag = f"peakflow-{uuid.uuid4().hex}"
        script = str(SCRIPTS / "yarn_client.py")
        kill_command = [*submission.command(conf, folder), script, "kill", tag]
        _add(conf, _TAGS, tag)
    command = [*submission.command(conf, folder), str(SERVER), str(folder)]
    return Orders(str(folder), command, _idle_seconds(master), kill_command, archive), environment


def _idle_seconds(master: str) -> int:
    """Return how long a server waits for the run's next step.

    If that step may run on another machine, a server on a cluster does not wait. It would hold the
    cores that the other machine's server needs.
    """
    if (chosen := config.site().spark_idle_seconds) is not None:
        return chosen
    may_move = config.remote_executors() and OWNER not in os.environ
    return 0 if may_move and not master.startswith("local") else _IDLE_SECONDS


def zip_code(pipeline: Pipeline, folder: Path) -> Path:
    """The pipeline's code, so that executors need no checkout and no install of it."""
    with zipfile.ZipFile(folder / _CODE, "w", strict_timestamps=False) as archive:
        for top in _code(pipeline):
            for file in [top, *top.rglob("*")]:
                if "__pycache__" not in file.parts:
                    archive.write(file, file.relative_to(top.parent))
    return folder / _CODE


def _code(pipeline: Pipeline) -> list[Path]:
    """This package, and the packages or modules that hold a pipeline from outside it."""
    modules = [job.module for job in pipeline.jobs] + [pipeline.name] * (":" in pipeline.name)
    code = [PACKAGE]
    for name in sorted({re.split("[.:]", module)[0] for module in modules} - {PACKAGE.name}):
        if (found := find_spec(name)) is None:
            raise InputError(f"Cannot find the module {name!r} of the pipeline {pipeline.name}.")
        code += map(Path, found.submodule_search_locations or [str(found.origin)])
    return code


def _keep_temporary_files_in(folder: Path, environment: dict[str, str]) -> None:
    """Shuffle files hold users' rows. The server's folder is private, and goes when it ends.

    A site that sets `spark.local.dir` or SPARK_LOCAL_DIRS still has its shuffle files there.
    """
    (scratch := folder / "scratch").mkdir(exist_ok=True)
    environment["TMPDIR"] = str(scratch)
    options = environment.get("SPARK_SUBMIT_OPTS", "")
    environment["SPARK_SUBMIT_OPTS"] = f'"-Djava.io.tmpdir={scratch}" {options}'


def _add(conf: dict[str, str], name: str, value: str, separator: str = ",") -> None:
    conf[name] = separator.join(filter(None, [conf.get(name), value]))


def _kerberos_for_java() -> dict[str, str]:
    """Java pays no heed to KRB5_CONFIG, by which all else finds a krb5.conf outside /etc."""
    if not (file := os.environ.get("KRB5_CONFIG", "").partition(os.pathsep)[0]):
        return {}
    options = f'"-Djava.security.krb5.conf={file}" {os.environ.get("SPARK_SUBMIT_OPTS", "")}'
    return {"SPARK_SUBMIT_OPTS": options}
