"""Run the Dockerfile's steps in a fresh Debian root, with one overlay layer for each step.

As in Docker, a layer is kept and used again until its step, or a file that it copies, changes.
"""

import hashlib
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.stack.services import CHECKOUT

LAYERS = CHECKOUT / ".stack/layers"
BASE = "python:3.11-slim-bookworm"
# What that image holds beyond the smallest Debian. Debian's Python stands in for its own build.
_BASE_PACKAGES = "ca-certificates,netbase,tzdata,python3-venv"
_BASE_SETUP = "update-ca-certificates && python3 -m venv /usr/local"
# pip trusts the same certificates as this machine, which may reach its packages through a proxy.
_WHILE_BUILDING = {"PIP_CERT": "/etc/ssl/certs/ca-certificates.crt"}


@dataclass
class Image:
    layers: list[Path] = field(default_factory=list)
    workdir: str = "/"
    user: str = "root"
    environment: dict = field(
        default_factory=lambda: {
            "PATH": "/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin",
            "LANG": "C.UTF-8",
        }
    )

    def mounts(self, folder, shm_size="64m"):
        """Return shell lines that mount the image at `folder`/root, and write to `folder`/upper."""
        for name in ("root", "upper", "work"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        root, lower = folder / "root", ":".join(map(str, reversed(self.layers)))
        return [
            f"mount -t overlay -o lowerdir={lower},upperdir={folder}/upper,workdir={folder}/work "
            f"overlay {root}",
            f"mount -t proc proc {root}/proc",
            f"mount --rbind -o ro /sys {root}/sys",
            f"mount --rbind /dev {root}/dev",
            f"mount -t tmpfs -o size={shm_size} shm {root}/dev/shm",
        ]

    def as_its_user(self, command, environment):
        """Return the words that run a command inside the root, as the image says."""
        home = {"HOME": "/root" if self.user == "root" else f"/home/{self.user}"}
        variables = [f"{n}={v}" for n, v in (home | self.environment | environment).items()]
        user = "setpriv", f"--reuid={self.user}", f"--regid={self.user}", "--init-groups"
        return [*user, "env", "-i", f"--chdir={self.workdir}", *variables, *command]


def build():
    image, digest = Image(), hashlib.sha256()
    for line in (CHECKOUT / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        step, _, rest = line.partition(" ")
        digest.update(line.encode())
        if step == "WORKDIR":
            image.workdir = rest
        elif step == "USER":
            image.user = rest
        elif step == "ENV":
            image.environment |= dict([rest.split("=", 1)])
        elif step in ("FROM", "COPY", "RUN"):
            for file in _files(rest.split()[:-1]) if step == "COPY" else ():
                digest.update(bytes(file.relative_to(CHECKOUT)) + file.read_bytes())
            image.layers.append(_layer(image, digest.hexdigest()[:12], step, rest))
        else:
            assert not step or step.startswith("#"), f"The harness does not know {step}."
    for stale in set(LAYERS.iterdir()) - set(image.layers):
        shutil.rmtree(stale)
    return image


def _layer(image, name, step, rest):
    if not (layer := LAYERS / name).exists():
        LAYERS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=LAYERS) as scratch:
            (upper := Path(scratch, "upper")).mkdir()
            {"FROM": _from, "COPY": _copy, "RUN": _run}[step](image, upper, rest)
            upper.rename(layer)
    return layer


def _from(image, root, name):
    assert name == BASE, f"The harness stands in for {BASE} alone."
    options = "--variant=minbase", f"--include={_BASE_PACKAGES}"
    subprocess.run(["debootstrap", *options, "bookworm", root], check=True)
    trusted = "usr/local/share/ca-certificates"
    shutil.copytree(f"/{trusted}", root / trusted, dirs_exist_ok=True)
    (no_services := root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
    no_services.chmod(0o755)
    subprocess.run(["chroot", root, "sh", "-c", _BASE_SETUP], check=True)


def _copy(image, upper, rest):
    *sources, target = rest.split()
    for source in sources:
        start = CHECKOUT / source if (CHECKOUT / source).is_dir() else (CHECKOUT / source).parent
        for file in _files([source]):
            copy = upper / image.workdir[1:] / target / file.relative_to(start)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)


def _run(image, upper, command):
    words = image.as_its_user(["sh", "-c", command], _WHILE_BUILDING)
    lines = [*image.mounts(upper.parent), f"chroot {upper.parent}/root {shlex.join(words)}"]
    alone = "unshare", "--mount", "--pid", "--fork", "--kill-child"
    subprocess.run([*alone, "sh", "-ec", "\n".join(lines)], check=True)


def _files(sources):
    paths = (each for s in sources for each in sorted([CHECKOUT / s, *(CHECKOUT / s).rglob("*")]))
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
