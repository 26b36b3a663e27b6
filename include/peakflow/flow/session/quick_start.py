"""Starting a local Spark job sooner, from a cache that is filled on first use."""

import fcntl
import hashlib
import logging
import shutil
import subprocess
from pathlib import Path

from peakflow.core.spark_conf import JAVA_OPTIONS
from peakflow.flow.session import preflight

_WARM_UP = Path(__file__).resolve().parents[2] / "spark/warm_up.py"

log = logging.getLogger("peakflow")


def use_cache(cache: Path, conf: dict[str, str], environment: dict[str, str]) -> None:
    """Change a job's conf and environment so that it loads classes and modules ready-made."""
    spark = preflight.spark_home()
    parts = preflight.java_program().resolve(), spark / "jars"
    key = hashlib.sha256(repr([(part, part.stat().st_mtime) for part in parts]).encode())
    home = cache / f"spark-{key.hexdigest()[:12]}"
    archive = home / "classes.jsa"
    environment["SPARK_HOME"] = str(home)
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not archive.exists():
            log.info("Archiving Spark's classes, once, so that jobs start sooner.")
            for stale in cache.glob("spark-" + "[0-9a-f]" * 12):
                shutil.rmtree(stale)
            _link_home(spark, home)
            _make_archive(archive, conf, environment)
    if archive.stat().st_size:
        conf[JAVA_OPTIONS] += f' "-XX:SharedArchiveFile={archive}"'


def _link_home(spark: Path, home: Path) -> None:
    """Spark without its zip of the installed PySpark, which each process would compile anew."""
    is_installed = (spark / "__init__.py").exists()
    home.mkdir()
    for entry in spark.iterdir():
        if not (is_installed and entry.name == "python"):
            (home / entry.name).symlink_to(entry)


def _make_archive(archive: Path, conf: dict[str, str], environment: dict[str, str]) -> None:
    draft = archive.with_suffix(".draft")
    dumping = conf | {JAVA_OPTIONS: f'{conf[JAVA_OPTIONS]} "-XX:ArchiveClassesAtExit={draft}"'}
    options = [f"--conf={name}={value}" for name, value in dumping.items()]
    command = ["spark-submit", "--master=local[2]", *options, str(_WARM_UP)]
    transcript = archive.with_suffix(".log")
    with transcript.open("w") as output:
        done = subprocess.run(command, env=environment, stdout=output, stderr=output)
    if done.returncode == 0 and draft.exists():
        draft.rename(archive)
    else:  # not every JVM can; an empty file saves trying again
        log.info("That failed, so jobs start as usual. See %s.", transcript)
        archive.touch()
