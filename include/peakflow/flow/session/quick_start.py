"""Starting a local Spark server sooner, from a cache that the first run fills as it ends."""

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

from peakflow.core.spark_conf import JAVA_OPTIONS
from peakflow.core.version import __version__
from peakflow.flow.session import preflight


def use_cache(
    cache: Path, conf: dict[str, str], environment: dict[str, str], draft: Path
) -> str | None:
    """Change a server's conf and environment so that it loads precompiled classes and modules.

    If there is no class archive yet, the JVM writes one to `draft`, and the path to move it to is
    returned. Otherwise None is returned.
    """
    spark, java = preflight.spark_home(), preflight.java_program().resolve()
    parts = __version__, [(part, part.stat().st_mtime) for part in (java, spark / "jars")]
    home = cache / f"spark-{hashlib.sha256(repr(parts).encode()).hexdigest()[:12]}"
    archive = home / "classes.jsa"
    environment["SPARK_HOME"] = str(home)
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "linked").exists():
            for stale in cache.glob("spark-" + "[0-9a-f]" * 12):
                shutil.rmtree(stale)
            _link_home(spark, home)
    if archive.exists():
        if archive.stat().st_size:
            conf[JAVA_OPTIONS] += f' "-XX:SharedArchiveFile={archive}"'
        return None
    # A JVM without an archive of its own classes would not even start with the option.
    if subprocess.run([java, "-Xshare:on", "-version"], capture_output=True).returncode:
        return None
    conf[JAVA_OPTIONS] += f' "-XX:ArchiveClassesAtExit={draft}" -Xlog:cds=off'
    return str(archive)


def _link_home(spark: Path, home: Path) -> None:
    """Link a Spark home that omits the zip of PySpark, which each process would compile anew."""
    is_installed = (spark / "__init__.py").exists()
    home.mkdir()
    for entry in spark.iterdir():
        if not (is_installed and entry.name == "python"):
            (home / entry.name).symlink_to(entry)
    (home / "linked").touch()
