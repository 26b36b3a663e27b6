"""Giving Spark access to object storage. Run as a script, it checks that the access works.

Keys go into Hadoop's configuration once the session has started, so they are in neither Spark's
conf nor its event log. Executors get that configuration with each task.
"""

import re
import sys
from typing import Any

from pyspark import SparkConf, SparkContext

from peakflow.core.failure import report
from peakflow.core.spark_conf import tasks_travel_safely
from peakflow.errors import InputError
from peakflow.storage.access import StorageAccess

_JARS = {"s3a": "hadoop-aws and the AWS SDK", "gs": "gcs-connector", "abfss": "hadoop-azure"}
_MISSING_CLASS = re.compile(r"(?:ClassNotFoundException|NoClassDefFoundError): (?:Class )?(\S+)")


def checked_conf() -> SparkConf:
    """Return the conf that `spark-submit` was given, unless it would send keys in plain text."""
    SparkContext._ensure_initialized()
    conf = SparkConf()
    access = StorageAccess.from_environment()
    if access.keys and not tasks_travel_safely(conf):
        raise InputError(
            "Spark would send the object storage's keys to its executors unencrypted. Turn on "
            "spark.authenticate and spark.network.crypto.enabled, or use a connection without "
            "keys and give the machines a role."
        )
    return conf


def grant_access(hadoop_conf: Any) -> None:
    """Add the connections' settings and keys to Hadoop's conf, and check that they work."""
    access = StorageAccess.from_environment()
    for name, value in access.settings.items():
        if set(hadoop_conf.getPropertySources(name) or ()) <= {"core-default.xml"}:
            hadoop_conf.set(name, value)
    for name, value in (access.login | access.keys).items():
        hadoop_conf.set(name, value)
    for location in access.locations:
        _check_access(location, hadoop_conf)


def _check_access(location: str, hadoop_conf: Any) -> None:
    path = getattr(SparkContext._jvm, "org.apache.hadoop.fs.Path")(location)
    try:
        path.getFileSystem(hadoop_conf).exists(path)
    except Exception as error:
        if missing := _MISSING_CLASS.search(str(error)):
            raise InputError(
                f"Spark needs {_JARS[location.partition(':')[0]]} for {location}, and has no class "
                f"{missing[1].replace('/', '.')}. Name the jars as spark.jars in [peakflow] "
                "spark_conf: see docs/guides/object-storage.md."
            ) from None
        raise


def main() -> None:
    """Check the access in the JVM of `spark-submit`, without starting a cluster application."""
    try:
        conf = checked_conf()
        hadoop = getattr(SparkContext._jvm, "org.apache.spark.deploy.SparkHadoopUtil").get()
        grant_access(hadoop.newConfiguration(conf._jconf))
    except Exception as error:
        sys.exit(report(error))


if __name__ == "__main__":
    main()
