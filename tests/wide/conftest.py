import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.released import REPOSITORY
from tests.spark.server import CACHE
from tests.stack.browsing import chromium
from tests.wide.cloud.emulators import Azurite, Gcs
from tests.wide.cloud.servers import S3


def install_wheel(checkout, folder):
    """Build a wheel, and install it in a new environment. Returns its `peakflow` command.

    Only the dependencies are borrowed from the environment that runs the tests.
    """
    python, wheels = folder / "env/bin/python", folder / "wheels"
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", wheels]
    subprocess.run(build, cwd=checkout, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps"]
    subprocess.run([*install, *wheels.iterdir()], check=True)
    [packages] = folder.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return python.with_name("peakflow")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return install_wheel(REPOSITORY, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def cache():
    """One archive of Spark's classes for all homes."""
    return {"AIRFLOW__PEAKFLOW__CACHE": str(CACHE)}


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@contextmanager
def running(kind):
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory(prefix="peakflow-cloud-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def s3():
    with running(S3) as server:
        yield server


@pytest.fixture(scope="session")
def gcs():
    with running(Gcs) as server:
        yield server


@pytest.fixture(scope="session")
def azurite():
    with running(Azurite) as server:
        yield server
