"""Spark's classes, parsed once and kept: that halves the processor time of a small local job."""

import fcntl
import hashlib
import subprocess
from collections.abc import Mapping
from pathlib import Path

from peakflow.flow import preflight, progress
from peakflow.spark_conf import JAVA_OPTIONS, spark_conf

_WARM_UP = Path(__file__).resolve().parents[1] / "jobs/warm_up.py"


def java_option(cache: Path, environment: Mapping[str, str]) -> str:
    """The option that makes a JVM use the archive for this Java and Spark, made on first use."""
    parts = preflight.java_program().resolve(), preflight.spark_home() / "jars"
    key = hashlib.sha256(repr([(part, part.stat().st_mtime) for part in parts]).encode())
    archive = cache / f"spark-classes-{key.hexdigest()[:12]}.jsa"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not archive.exists():
            _make(archive, environment)
    return f'"-XX:SharedArchiveFile={archive}"' if archive.stat().st_size else ""


def _make(archive: Path, environment: Mapping[str, str]) -> None:
    progress.tell("Archiving Spark's classes, once, so that jobs start sooner.")
    for stale in archive.parent.glob("spark-classes-*"):
        stale.unlink()
    draft, conf = archive.with_suffix(".draft"), spark_conf("local")
    conf[JAVA_OPTIONS] += f' "-XX:ArchiveClassesAtExit={draft}"'
    options = [f"--conf={name}={value}" for name, value in conf.items()]
    command = ["spark-submit", "--master=local[2]", *options, str(_WARM_UP)]
    done = subprocess.run(command, env=environment, capture_output=True)
    if done.returncode == 0 and draft.exists():
        draft.rename(archive)
    else:  # not every JVM can; an empty file saves trying again
        archive.touch()
