"""The conf and the environment that `spark-submit` is started with."""

import os
import sys
from pathlib import Path

import psutil

import peakflow
from peakflow.attempt import SUBMITTER
from peakflow.flow import preflight, quick_start, site
from peakflow.request import Request
from peakflow.spark_conf import spark_conf
from peakflow.store.files import read_summary

PACKAGE = Path(peakflow.__file__).resolve().parent


def spark_environment() -> dict[str, str]:
    home = preflight.spark_home()
    return {
        "PYSPARK_PYTHON": sys.executable,
        **os.environ,
        "SPARK_HOME": str(home),
        "PATH": os.pathsep.join([str(home / "bin"), os.environ.get("PATH", os.defpath)]),
        "PYTHONIOENCODING": "utf-8",
        SUBMITTER: f"{os.getpid()} {psutil.Process().create_time()}",
    }


def conf_and_environment(master: str, request: Request) -> tuple[dict[str, str], dict[str, str]]:
    """For a job of this request. Neither holds a database's URL."""
    environment = spark_environment()
    if not master.startswith("local"):
        return spark_conf(master) | site.extra_spark_conf(), environment
    export = read_summary(site.files_for(request.input), request.input, "export")
    conf = spark_conf(master, export["rows"] if export else 0) | site.extra_spark_conf()
    paths = filter(None, [str(PACKAGE.parent), environment.get("PYTHONPATH")])
    environment |= {"PYTHONPATH": os.pathsep.join(paths), "SPARK_LOCAL_IP": "127.0.0.1"}
    if cache := site.option("cache"):
        quick_start.use_cache(Path(cache), conf, environment)
    return conf, environment
