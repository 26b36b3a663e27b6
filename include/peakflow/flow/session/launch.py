"""The conf and the environment that `spark-submit` is started with."""

import os
import re
import sys
import zipfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import psutil

from peakflow.core.attempt import SUBMITTER
from peakflow.core.request import Request
from peakflow.core.spark_conf import spark_conf
from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.connections.storage import files_for
from peakflow.flow.session import preflight, quick_start, yarn_environment
from peakflow.pipeline import Pipeline, find_pipeline
from peakflow.storage.summary_files import read_summary
from peakflow.summaries import ExportSummary

PACKAGE = Path(__file__).resolve().parents[2]
SCRIPT = PACKAGE / "spark/main.py"


def spark_environment() -> dict[str, str]:
    home = preflight.spark_home()
    return {
        "PYSPARK_PYTHON": sys.executable,
        **os.environ,
        "SPARK_HOME": str(home),
        "PATH": os.pathsep.join([str(home / "bin"), os.environ.get("PATH", os.defpath)]),
        "PYTHONIOENCODING": "utf-8",
        **_kerberos_for_java(),
        SUBMITTER: f"{os.getpid()} {psutil.Process().create_time()}",
    }


def conf_and_environment(
    master: str, request: Request, own_conf: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """For a job of this request. Neither holds a database's URL."""
    environment, chosen = spark_environment(), config.site().spark_conf | dict(own_conf)
    if master == "yarn":
        chosen = yarn_environment.with_pack(chosen)
    if not _is_local(master):
        return spark_conf(master) | chosen, environment
    export = read_summary(files_for(request.input), request.input, ExportSummary)
    rows = export.rows + sum(export.links.values()) if export else None
    conf = spark_conf(master, rows) | chosen
    folders = [str(each.parent) for each in _code(find_pipeline(request.pipeline))]
    paths = dict.fromkeys(filter(None, [*folders, environment.get("PYTHONPATH")]))
    environment |= {"PYTHONPATH": os.pathsep.join(paths), "SPARK_LOCAL_IP": "127.0.0.1"}
    if cache := config.site().cache:
        quick_start.use_cache(Path(cache), conf, environment)
    return conf, environment


def code_for_executors(master: str, pipeline: Pipeline, scratch: Path) -> str | None:
    """A zip of the pipeline's code, so that executors need no checkout and no install of it."""
    if _is_local(master):
        return None
    with zipfile.ZipFile(scratch / "peakflow.zip", "w", strict_timestamps=False) as archive:
        for top in _code(pipeline):
            for file in [top, *top.rglob("*")]:
                if "__pycache__" not in file.parts:
                    archive.write(file, file.relative_to(top.parent))
    return str(scratch / "peakflow.zip")


def _code(pipeline: Pipeline) -> list[Path]:
    """This package, and the packages or modules that hold a pipeline from outside it."""
    modules = [job.module for job in pipeline.jobs] + [pipeline.name] * (":" in pipeline.name)
    code = [PACKAGE]
    for name in sorted({re.split("[.:]", module)[0] for module in modules} - {PACKAGE.name}):
        if (found := find_spec(name)) is None:
            raise InputError(f"Cannot find the module {name!r} of the pipeline {pipeline.name}.")
        code += map(Path, found.submodule_search_locations or [str(found.origin)])
    return code


def _kerberos_for_java() -> dict[str, str]:
    """Java pays no heed to KRB5_CONFIG, by which all else finds a krb5.conf outside /etc."""
    if not (file := os.environ.get("KRB5_CONFIG", "").partition(os.pathsep)[0]):
        return {}
    options = f'"-Djava.security.krb5.conf={file}" {os.environ.get("SPARK_SUBMIT_OPTS", "")}'
    return {"SPARK_SUBMIT_OPTS": options}


def _is_local(master: str) -> bool:
    return master.startswith("local")
