"""Asking `spark-submit` a question, as only it knows the whole class path, conf and login."""

import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from peakflow.core.failure import cause, reported
from peakflow.core.spark_conf import spark_conf
from peakflow.flow import config
from peakflow.flow.connections.storage.bucket_access import access_to
from peakflow.flow.session import cluster, launch
from peakflow.flow.session.submission import Submission

_PATIENCE = 600  # seconds; spark.jars.packages may first have to download an SDK


def check_buckets(submission: Submission, locations: Iterable[str]) -> list[str]:
    """Returns those that Spark has reached."""
    access = access_to(locations)
    _ask(submission, access.to_environment(), "buckets.py")
    return access.locations


def yarn_nodes(submission: Submission) -> str:
    """How many NodeManagers the ResourceManager knows."""
    lines = _ask(submission, {}, "yarn_client.py", "nodes")
    return next(line for line in lines if line.startswith("NodeManagers: "))


def _ask(
    submission: Submission, environment: Mapping[str, str], script: str, *arguments: str
) -> list[str]:
    """The lines that a script prints. It starts no application on the cluster."""
    conf = spark_conf(submission.master) | cluster.login_conf(submission, [])
    with tempfile.TemporaryDirectory(prefix="peakflow-") as folder:
        command = submission.command(conf | config.site().spark_conf, Path(folder))
        done = subprocess.run(
            [*command, launch.SCRIPTS / script, *arguments],
            env=launch.spark_environment() | dict(environment),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    lines = done.stdout.splitlines()
    if done.returncode:
        raise reported(lines) or RuntimeError(cause(RuntimeError(done.stdout)))
    return lines
