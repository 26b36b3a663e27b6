"""Finding out, before any job starts, whether Spark can reach the object storage."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from typing import Any

from peakflow.core.failure import cause
from peakflow.core.request import FAILED, REFUSED
from peakflow.core.spark_conf import spark_conf
from peakflow.errors import InputError, choices
from peakflow.flow import config
from peakflow.flow.airflow_internals import Submission
from peakflow.flow.connections.storage.bucket_access import access_to
from peakflow.flow.session import launch

_SCRIPT = launch.SCRIPT.with_name("buckets.py")
_TEMPLATE = re.compile(r"\{[{%]")  # which is also how a task's output is written
_PATIENCE = 600  # seconds; spark.jars.packages may first have to download the SDK


def check_buckets(
    submission: Submission, own_conf: Mapping[str, Any], locations: Iterable[str]
) -> list[str]:
    """Ask `spark-submit`, as only it knows the whole class path and conf. Returns what it reached.

    Where a template is yet to be rendered, the answer is left to the first job.
    """
    access = access_to(locations)
    if not access.locations or _TEMPLATE.search(
        " ".join(map(str, [*own_conf.values(), *submission.command({})]))
    ):
        return []
    conf = spark_conf(submission.master) | config.site().spark_conf | config.as_spark_conf(own_conf)
    environment = launch.spark_environment() | access.to_environment()
    paths = filter(None, [str(launch.PACKAGE.parent), environment.get("PYTHONPATH")])
    done = subprocess.run(
        [*submission.command(conf), _SCRIPT],
        env=environment | {"PYTHONPATH": os.pathsep.join(paths)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=_PATIENCE,
    )
    if not done.returncode:
        return access.locations
    said = [line for line in done.stdout.splitlines() if line.startswith((REFUSED, FAILED))]
    if said and said[-1].startswith(REFUSED):
        raise InputError(said[-1].removeprefix(REFUSED))
    why = said[-1].removeprefix(FAILED) if said else cause(RuntimeError(done.stdout))
    raise RuntimeError(f"Spark cannot reach {choices(access.locations)}: {why}")
