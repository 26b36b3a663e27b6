"""The version of a Spark installation, read without starting it."""

import re
from pathlib import Path

from peakflow.errors import InputError

_OLDEST = (4, 1)  # the first with `DataFrame.repartitionById`


def check_spark_version(home: Path) -> str:
    """Describe a Spark installation, or refuse it if it is too old. An unknown version passes."""
    jars = " ".join(jar.name for jar in home.glob("jars/spark-core_*.jar"))
    version = re.search(r"spark-core_[\d.]+-((\d+)\.(\d+)\.\d+)", jars)
    if version is None:
        return f"Spark of an unknown version in {home}"
    found = f"Spark {version[1]} in {home}"
    if (int(version[2]), int(version[3])) < _OLDEST:
        raise InputError(
            f"{found} is too old. Point SPARK_HOME at Spark {_OLDEST[0]}.{_OLDEST[1]} or later, "
            "or unset it to use the pyspark package that peakflow installs."
        )
    python = home / "version.py"  # where the home is the pyspark package
    if python.exists() and version[1] not in python.read_text():
        raise InputError(
            f"pyspark-client has overwritten {found} with another version's files. Run "
            f"`pip install --force-reinstall --no-deps pyspark=={version[1]}`."
        )
    return found
