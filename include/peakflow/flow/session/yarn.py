"""Asking YARN itself: whether it answers, and to end the application of a job that was killed."""

import logging
import re
import subprocess
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from peakflow.core.failure import cause
from peakflow.flow.airflow_internals import Submission

_CLIENT = str(Path(__file__).resolve().parents[2] / "spark/yarn_client.py")
_TAGS = "spark.yarn.tags"
_SECONDS_FOR_AN_ANSWER = 120
# Runs the command that follows it, if its input ends without a line.
_UNLESS_DISMISSED = ("sh", "-c", 'read -r _ || exec "$@"', "sh")

log = logging.getLogger("peakflow")


def nodes(submission: Submission, conf: Mapping[str, str], environment: Mapping[str, str]) -> str:
    """How many NodeManagers the ResourceManager knows."""
    done = subprocess.run(
        [*submission.command(conf), _CLIENT, "nodes"],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=_SECONDS_FOR_AN_ANSWER,
    )
    if answer := re.search(r"^NodeManagers: \d+", done.stdout, re.M):
        return answer[0]
    raise ConnectionError(cause(RuntimeError(done.stdout)))


@contextmanager
def watched(
    submission: Submission, conf: Mapping[str, str], environment: Mapping[str, str]
) -> Iterator[dict[str, str]]:
    """Unless the block comes to its end, kill the application that has the conf that it is given.

    Killing the driver is not enough, since an application that waits in its queue would stay there.
    A process in a session of its own does it, which outlives even a `kill -9` of the task.
    """
    if submission.master != "yarn":
        yield dict(conf)
        return
    tag = f"peakflow-{uuid.uuid4().hex}"
    watchdog = subprocess.Popen(
        [*_UNLESS_DISMISSED, *submission.command(conf), _CLIENT, "kill", tag],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    dismissal = b""
    try:
        yield {**conf, _TAGS: ",".join(filter(None, [conf.get(_TAGS), tag]))}
        dismissal = b"\n"
    finally:
        with suppress(subprocess.TimeoutExpired):
            watchdog.communicate(dismissal, _SECONDS_FOR_AN_ANSWER)
        if watchdog.returncode != 0:
            log.warning("YARN has not confirmed the end of the application tagged %s.", tag)
