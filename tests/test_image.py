"""The image's scripts, from checkouts unlike a Linux developer's. It needs no Docker engine."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
COPIED = ["dags", "include", "stack", "pyproject.toml", "requirements.txt", "README.md", "LICENSE"]


def copy(source, names, target):
    """As Docker's COPY does, it keeps the modes."""
    target.mkdir(exist_ok=True)
    subprocess.run(["cp", "-Rp", *names, target], cwd=source, check=True)


def assert_scripts_start(folder):
    for script in (folder / "stack").iterdir():
        assert b"\r" not in script.read_bytes(), script.name
    done = subprocess.run(["stack/start.sh"], cwd=folder, capture_output=True, text=True)
    assert "Choose from: airflow-api-server" in done.stderr


def test_a_clone_on_windows_has_scripts_that_start(tmp_path):
    copy(CHECKOUT, ["stack", ".gitattributes"], tmp_path / "origin")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    for command in (
        "init",
        "add .",
        "-c user.name=test -c user.email=test@example.com commit --message=scripts",
        "clone --config core.autocrlf=true . ../clone",
    ):
        git = ["git", *command.split()]
        subprocess.run(git, cwd=tmp_path / "origin", env=environment, check=True)
    assert_scripts_start(tmp_path / "clone")


@pytest.fixture
def awkward_checkout(tmp_path):
    """Made under umask 077, with CRLF and no executable bit."""
    checkout = tmp_path / "checkout"
    copy(CHECKOUT, COPIED, checkout)
    for script in (checkout / "stack").iterdir():
        script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    for path in checkout.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return checkout


def test_the_dockerfile_mends_line_endings_and_modes(awkward_checkout, tmp_path):
    image = tmp_path / "image"
    image.mkdir()
    for step in (CHECKOUT / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        match step.split():
            case ["COPY", folder, _] if (awkward_checkout / folder).is_dir():
                shutil.copytree(awkward_checkout / folder, image / folder, dirs_exist_ok=True)
            case ["COPY", *files, target]:
                copy(awkward_checkout, files, image / target)
            case ["RUN", "sed" | "chmod", *_]:
                subprocess.run(step.removeprefix("RUN"), shell=True, cwd=image, check=True)
            case ["RUN", script, *_] if script.startswith("stack/"):
                assert os.access(image / script, os.X_OK)
                assert b"\r" not in (image / script).read_bytes()

    assert_scripts_start(image)
    for path in image.rglob("*"):  # root owns them, and another user runs them
        needed = stat.S_IROTH | (stat.S_IXOTH if path.is_dir() or path.suffix == ".sh" else 0)
        assert path.stat().st_mode & needed == needed, path
