"""This machine's Python and Spark as two archives, which run on a node that has only Java."""

import io
import platform
import re
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from peakflow.errors import InputError

LAUNCHER = "python"  # at the top of the archive

# Spark's tasks import these packages, so every executor needs them.
EXECUTOR_PACKAGES = (
    *("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "threadpoolctl", "xxhash"),
    *("rjieba", "opencc", "pystemmer", "regex", "sqlalchemy"),
)
# Tasks may import these, depending on databases and settings. Each is packed if it is installed.
_FOR_TASKS = (
    *EXECUTOR_PACKAGES,
    *("tzdata", "sentence-transformers", "psycopg", "psycopg-binary", "psycopg-c", "pymysql"),
    "cryptography",
)
_ONLY_FOR_THE_DRIVER = ("apache-airflow", "peakflow", "pyspark", "py4j")
_UNUSED_STANDARD_LIBRARY = re.compile(
    r"^(site-packages|dist-packages|test|idlelib|ensurepip|config-[^/]*)/|tkinter|\.opt-\d\.pyc$"
)
# These are half of all files, and a node's first job waits while YARN unpacks each.
_UNUSED_IN_PACKAGES = re.compile(r"(pandas|scipy|sklearn|pyarrow)/(.*/)?tests/|pyarrow/include/")
# These belong to the node's own dynamic loader, and work with no other.
_C_LIBRARY = re.compile(r"ld-|lib(c|m|mvec|dl|rt|util|pthread|resolv|anl)\.so")
_START = """\
#!/bin/sh
here=$(cd "${0%/*}" && pwd -P)
export PYTHONHOME="$here" PYTHONNOUSERSITE=1
export PYTHONPATH="$here/packages${PYTHONPATH:+:$PYTHONPATH}"
export LD_LIBRARY_PATH="$here/libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$here/bin/python" "$@"
"""


def task_packages(more: Iterable[str]) -> dict[str, metadata.Distribution]:
    """Return the installed packages that tasks need, by name."""
    waiting = [*_FOR_TASKS, *more]
    found: dict[str, metadata.Distribution] = {}
    seen: set[str] = set()
    while waiting:
        wanted = Requirement(waiting.pop())
        name = canonicalize_name(wanted.name)
        extras = [extra for extra in ("", *wanted.extras) if f"{name}[{extra}]" not in seen]
        seen.update(f"{name}[{extra}]" for extra in extras)
        if not extras or name.startswith(_ONLY_FOR_THE_DRIVER):
            continue
        for package in list(metadata.distributions(name=name))[:1]:
            found[name] = package
            for line in package.requires or ():
                marker = Requirement(line).marker
                if marker is None or any(marker.evaluate({"extra": each}) for each in extras):
                    waiting.append(line)
    return dict(sorted(found.items()))


def python_archive(packages: Iterable[metadata.Distribution]) -> bytes:
    """Return a tar.gz of the interpreter, these packages, and the libraries that they link to."""
    if platform.system() != "Linux":
        raise InputError("Run `peakflow pack` on one of Airflow's workers, under Linux.")
    files = {"bin/python": Path(sys.executable), **dict(_standard_library())}
    for package in packages:
        files.update(_files_of(package))
    files.update(_shared_libraries([Path(sys.executable), *files.values()]))
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1, dereference=True) as archive:
        launcher = tarfile.TarInfo(LAUNCHER)
        launcher.size, launcher.mode = len(_START), 0o755
        archive.addfile(launcher, io.BytesIO(_START.encode()))
        for name, file in files.items():
            archive.add(file, name)
    return buffer.getvalue()


def jar_archive(jars: Iterable[Path]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
        for jar in jars:
            archive.write(jar, jar.name)
    return buffer.getvalue()


def _standard_library() -> Iterator[tuple[str, Path]]:
    top = Path(sysconfig.get_path("stdlib"))
    for file in top.rglob("*"):
        name = str(file.relative_to(top))
        if not _UNUSED_STANDARD_LIBRARY.search(name) and file.is_file():
            yield f"{sys.platlibdir}/{top.name}/{name}", file


def _files_of(package: metadata.Distribution) -> Iterator[tuple[str, Path]]:
    if package.files is None:
        raise InputError(f"{package.name} lists none of its files. Install it with pip.")
    names = [str(file) for file in package.files if file.parts[0] not in ("..", "/")]
    for name in names + [cache_from_source(name) for name in names if name.endswith(".py")]:
        file = Path(str(package.locate_file(name)))
        if not _UNUSED_IN_PACKAGES.match(name) and file.is_file():
            yield f"packages/{name}", file


def _shared_libraries(files: list[Path]) -> Iterator[tuple[str, Path]]:
    """Yield the outside libraries that the program `files[0]` and the `.so` files link to."""
    binaries = [files[0], *(file for file in files if ".so" in file.suffixes)]
    packed = {file.resolve() for file in binaries}
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    for name, path in sorted(set(re.findall(r"^\s+([^/\s]+) => (/.*) \(0x", listing, re.M))):
        if not _C_LIBRARY.match(name) and Path(path).resolve() not in packed:
            yield f"libraries/{name}", Path(path)
