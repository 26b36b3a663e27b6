"""Checks that run through `spark-submit`, which alone knows the class path, conf and login."""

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

_TIMEOUT_SECONDS = 600  # spark.jars.packages may first have to download an SDK


def check_buckets(submission: Submission, locations: Iterable[str]) -> list[str]:
    """Check that Spark can reach the locations in object storage, and return those locations."""
    access = access_to(locations)
    _run_script(submission, access.to_environment(), "buckets.py")
    return access.locations


def yarn_nodes(submission: Submission) -> str:
    """Return a line that says how many NodeManagers the ResourceManager knows."""
    lines = _run_script(submission, {}, "yarn_client.py", "nodes")
    return next(line for line in lines if line.startswith("NodeManagers: "))


def _run_script(
    submission: Submission, environment: Mapping[str, str], script: str, *arguments: str
) -> list[str]:
    """Run a script with `spark-submit` and return its output. It starts no cluster application."""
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
            timeout=_TIMEOUT_SECONDS,
        )
    lines = done.stdout.splitlines()
    if done.returncode:
        raise reported(lines) or RuntimeError(cause(RuntimeError(done.stdout)))
    return lines
