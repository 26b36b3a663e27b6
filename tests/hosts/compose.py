"""Start the services of `docker-compose.yaml`, each as a host of its own.

A host has its own address, name, processes and root, and only its own volumes. The hosts' bridge is
in a network namespace too, and has no way out. Published ports are relayed from the loopback.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psutil
import yaml

from tests.stack.services import CHECKOUT, family, free_port, kill, living, wait_for

_NETWORK = "192.0.2"  # reserved for documentation, so that it is nobody's
_ENDS_WITH_THE_TESTS = "setpriv", "--pdeathsig", "KILL"


def _sh(command):
    subprocess.run(command, shell=True, check=True)


class Host:
    def __init__(self, compose, name, service, number):
        self.name, self.service, self.address = name, service, f"{_NETWORK}.{number}"
        self.hostname = uuid.uuid4().hex[:12]  # as in Docker, it is not the service's name
        self._compose, self._folder = compose, compose.folder / name
        self._namespace, self._link = f"{compose.name}-{name}", f"host{number}"
        self.log, self.process, self._relays = compose.folder / f"{name}.log", None, []

    def connect(self):
        own, switch = f"ip -n {self._namespace}", f"ip -n {self._compose.name}"
        _sh(f"ip netns add {self._namespace}")
        _sh(f"{own} link add eth0 type veth peer name {self._link} netns {self._compose.name}")
        _sh(f"{switch} link set {self._link} master bridge0 up && {own} link set lo up")
        _sh(f"{own} address add {self.address}/24 dev eth0 && {own} link set eth0 up")
        for address, outer, inner in (each.split(":") for each in self.service.get("ports", ())):
            into = f"ip netns exec {self._namespace} socat - TCP\\:{self.address}\\:{inner}"
            relay = "socat", f"TCP-LISTEN:{outer},bind={address},fork,reuseaddr", f"EXEC:{into}"
            self._relays.append(psutil.Popen([*_ENDS_WITH_THE_TESTS, *relay]))

    def start(self):
        compose, root = self._compose, self._folder / "root"
        lines = compose.image.mounts(self._folder, self.service.get("shm_size", "64m"))
        (self._folder / "hosts").write_text(compose.hosts_file(self))
        lines += [f"cp {self._folder}/hosts {root}/etc/hosts", f": >{root}/etc/resolv.conf"]
        for source, target in (each.split(":") for each in self.service.get("volumes", ())):
            volume = compose.folder / "volumes" / source
            # A new volume takes its owner from the folder that it is mounted on.
            lines += [
                f"mkdir -p {root}{target}",
                f"[ -e {volume} ] || cp -a {root}{target} {volume}",
            ]
            lines += [f"mount --bind {volume} {root}{target}"]
        # This shell stays as the first process, and reaps orphans as `init: true` does.
        command = shlex.join(self._as_its_user(self.service["command"]))
        lines += [f"hostname {self.hostname}", f"chroot {root} {command} & wait $!"]
        alone = "unshare", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"
        inside = "ip", "netns", "exec", self._namespace, *alone, "bash", "-ec", "\n".join(lines)
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                [*_ENDS_WITH_THE_TESTS, *inside], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def run(self, *command, check=True):
        """Run a command on the host, as `docker compose exec` does."""
        (first,) = wait_for(self.process.children, f"{self.name} to start")
        enter = "nsenter", f"--target={first.pid}", "--mount", "--uts", "--ipc", "--net", "--pid"
        words = [*enter, "chroot", self._folder / "root", *self._as_its_user(command)]
        done = subprocess.run(words, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def meets(self, condition):
        """Tell whether the host meets a condition of `depends_on`."""
        status = self.process.poll()
        if condition == "service_completed_successfully" and status in (None, 0):
            return status == 0
        assert status is None, f"{self.name} ended:\n{self.log.read_text()[-5000:]}"
        return not self.run(*self.service["healthcheck"]["test"][1:], check=False).returncode

    def wait(self, condition="service_healthy"):
        wait_for(lambda: self.meets(condition), self.name, 600, pause=2)

    def processes(self, word):
        """Return the host's processes that have this word in their command line."""
        found = []
        for process in living(family(self.process)):
            command = process.as_dict(["cmdline"], ad_value=[])["cmdline"]
            found += [process] * (
                word in " ".join(command) and command[0] not in ("unshare", "bash")
            )
        return found

    def kill(self):
        """End it as a power cut would."""
        if self.process:
            kill(family(self.process))
            self.process.wait()
            self.process = None

    @contextmanager
    def cut_off(self, *others):
        """Drop every packet between this host and the others, or all other hosts."""
        addresses = ", ".join(
            each.address for each in others or self._compose.hosts.values() if each is not self
        )
        chain = "chain {0} {{ type filter hook {0} priority 0; ip {1} {{ {2} }} drop; }}; "
        rules = chain.format("input", "saddr", addresses) + chain.format(
            "output", "daddr", addresses
        )
        _sh(f"ip netns exec {self._namespace} nft 'table ip fault {{ {rules} }}'")
        try:
            yield
        finally:
            _sh(f"ip netns exec {self._namespace} nft delete table ip fault")

    def remove(self):
        self.kill()
        kill([process for relay in self._relays for process in family(relay)])
        subprocess.run(["ip", "netns", "delete", self._namespace])

    def _as_its_user(self, command):
        return self._compose.image.as_its_user(command, self.service.get("environment", {}))


class Compose:
    def __init__(self, image, more_services):
        """`more_services` returns further services, given those of the file."""
        self.image, self.name = image, f"peakflow-{os.getpid()}"
        self.folder = Path(tempfile.mkdtemp(prefix="peakflow-hosts-"))
        (self.folder / "volumes").mkdir()
        self.ports = {name: free_port() for name in ("AIRFLOW", "POSTGRES", "MARIADB", "SPARK_UI")}
        given = {f"{name}_PORT": str(port) for name, port in self.ports.items()}
        text = (CHECKOUT / "docker-compose.yaml").read_text()
        text = re.sub(r"\$\{(\w+):-(.*?)\}", lambda found: given.get(found[1], found[2]), text)
        services = yaml.safe_load(text)["services"]
        services |= more_services(services)
        self.hosts = {
            name: Host(self, name, service, number)
            for number, (name, service) in enumerate(services.items(), start=10)
        }

    def __enter__(self):
        _sh(f"ip netns add {self.name} && ip -n {self.name} link add bridge0 up type bridge")
        for host in self.hosts.values():
            host.connect()
        return self

    def __exit__(self, *_):
        for host in self.hosts.values():
            host.remove()
        subprocess.run(["ip", "netns", "delete", self.name])
        shutil.rmtree(self.folder)

    def __getitem__(self, name):
        return self.hosts[name]

    def up(self, *names):
        """Start these services and those that they depend on, as `up --wait` does."""
        for name in names:
            self._start(name)
        for name in names:
            self[name].wait()

    def secret(self, name):
        return (self.folder / "volumes/secrets" / name).read_text()

    def hosts_file(self, own):
        """Docker finds a service by its name, but gives its address back another name."""
        lines = ["127.0.0.1 localhost", f"{own.address} {own.hostname}"]
        for name, host in self.hosts.items():
            lines += [
                f"{host.address} peakflow-{name}-1.peakflow_default",
                f"{host.address} {name} {host.hostname}",
            ]
        return "\n".join([*lines, ""])

    def _start(self, name):
        if self[name].process is None:
            needs = self[name].service.get("depends_on", {})
            for other in needs:
                self._start(other)
            for other, need in needs.items():
                self[other].wait(need["condition"])
            self[name].start()
