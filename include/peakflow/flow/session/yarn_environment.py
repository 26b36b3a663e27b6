"""The packed Python and Spark that YARN's containers run, kept under `[peakflow] yarn_environment`.

Each pack has a folder that is named after the versions in it. So an upgrade never changes the files
under a running job, and a job never gets other versions than its driver has.
"""

import hashlib
import json
import platform
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from urllib.parse import quote

from packaging.utils import canonicalize_name

from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.connections.storage import files_for
from peakflow.flow.session import packing, preflight

_PYTHON, _JARS = "python.tar.gz", "spark.zip"
_VERSIONS = "versions.json"  # written last, so it shows that a pack is whole
_IN_THE_CONTAINER = "peakflow-python"
_ARCHIVES = "spark.yarn.dist.archives"


def pack() -> str:
    """Pack and upload Python and Spark, unless that is done already, and return the folder."""
    if (top := _packs_root()) is None:
        raise InputError(
            "[peakflow] yarn_environment is not set. Set it to the folder that is to hold the "
            "pack, such as hdfs:///apps/peakflow."
        )
    files, versions = files_for(top), _versions()
    folder = _folder(top, versions)
    if _VERSIONS not in files.names(folder):
        preflight.storage(folder)
        files.write(f"{folder}/{_PYTHON}", packing.python_archive(_packages().values()))
        files.write(f"{folder}/{_JARS}", packing.jar_archive(_jars()))
        files.write(f"{folder}/{_VERSIONS}", json.dumps(versions, indent=1).encode())
    return folder


def find() -> str | None:
    """Return the folder of the pack that matches this machine, or None if the site uses none."""
    if (top := _packs_root()) is None:
        return None
    files, versions = files_for(top), _versions()
    if _VERSIONS in files.names(folder := _folder(top, versions)):
        return folder
    others = [
        _differences(json.loads(files.read(f"{top}/{name}/{_VERSIONS}")), versions)
        for name in files.names(top)
        if _VERSIONS in files.names(f"{top}/{name}")
    ]
    nearest = min(filter(None, others), key=len, default=None)
    cause = f"The pack in {top} has {nearest[0]}" if nearest else f"There is no pack in {top}"
    raise InputError(f"{cause}. Run `peakflow pack` on one of Airflow's workers.")


def with_pack(conf: Mapping[str, str]) -> dict[str, str]:
    """Add the pack's Python to a job's conf, and the pack's jars unless the conf names others."""
    if (folder := find()) is None:
        return dict(conf)
    uri = quote(folder if "://" in folder else f"file://{folder}", safe=":/")
    jars = {} if "spark.yarn.jars" in conf else {"spark.yarn.archive": f"{uri}/{_JARS}"}
    archives = filter(None, [conf.get(_ARCHIVES), f"{uri}/{_PYTHON}#{_IN_THE_CONTAINER}"])
    return {
        "spark.pyspark.driver.python": sys.executable,
        **jars,
        **conf,
        "spark.pyspark.python": f"./{_IN_THE_CONTAINER}/{packing.LAUNCHER}",
        _ARCHIVES: ",".join(archives),
    }


def _packs_root() -> str | None:
    top = config.site().yarn_environment
    if top and not top.startswith(("hdfs://", "file://", "/")):
        raise InputError(f"[peakflow] yarn_environment is {top!r}. Set it to an hdfs:// URI.")
    return top.rstrip("/") or None


def _packages() -> dict[str, metadata.Distribution]:
    more = config.site().yarn_packages.replace(",", " ").split()
    if missing := [name for name in more if not list(metadata.distributions(name=name))]:
        raise InputError(f"[peakflow] yarn_packages names {missing[0]}, which is not installed.")
    return packing.task_packages(map(canonicalize_name, more))


def _jars() -> list[Path]:
    return sorted(preflight.spark_home().glob("jars/*.jar"))


def _versions() -> dict[str, str]:
    """Return the versions in which a pack must match the driver."""
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "the processor": platform.machine(),
        **{name: package.version for name, package in _packages().items()},
        "Spark's jars": _digest([jar.name for jar in _jars()]),
    }


def _folder(top: str, versions: Mapping[str, str]) -> str:
    return f"{top}/python{versions['Python']}-{_digest(versions)}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def _differences(packed: Mapping[str, str], here: Mapping[str, str]) -> list[str]:
    def held(name: str, versions: Mapping[str, str]) -> str:
        return f"{name} {versions[name]}" if name in versions else f"no {name}"

    return [
        f"{held(name, packed)}, but the driver has {held(name, here)}"
        for name in {**here, **packed}
        if packed.get(name) != here.get(name)
    ]
