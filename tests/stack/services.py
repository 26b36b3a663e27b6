"""Starts and stops the services of `stack/`, on loopback and on free ports."""

import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).parents[2]
SCRIPTS = CHECKOUT / "stack"
PORTS = (
    *("POSTGRES", "MARIADB", "NAMENODE", "WEBHDFS", "DATANODE", "DATANODE_HTTP", "DATANODE_IPC"),
    *("MASTER", "MASTER_UI", "AIRFLOW", "MYSQL"),
)
# Below the ports that the system hands out, so that none is taken while its service is down.
_candidates = iter(random.SystemRandom().sample(range(10000, 16000), 6000))


def free_port():
    for port in _candidates:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("No free port.")


def wait_for(condition, what, seconds=300, pause=0.2):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}."
        time.sleep(pause)
    return value


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def living(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: not living(processes), "killed processes to end")


class Service:
    def __init__(self, name, environment, log):
        self.name, self.environment, self.log = name, environment, log
        self.process = None

    def command(self):
        return [SCRIPTS / "start.sh", self.name]

    def is_healthy(self):
        check = [SCRIPTS / "check.sh", self.name]
        return subprocess.run(check, env=self.environment, capture_output=True).returncode == 0

    def launch(self):
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                # It ends with the tests, even if they are killed.
                ["setpriv", "--pdeathsig", "TERM", *self.command()],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait(self):
        wait_for(self._ready, self.name, pause=0.5)

    def start(self):
        self.launch()
        self.wait()

    def kill(self):
        """End it as a power cut would, with all that it started."""
        if self.process:
            with suppress(psutil.NoSuchProcess):
                self.process.suspend()  # so that it starts nothing more
            kill(family(self.process))
            self.process.wait()
            self.process = None

    def stop(self):
        if self.process:
            processes = family(self.process)
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                self.process.terminate()
                self.process.wait(10)
            kill(processes)
            self.process = None

    def _ready(self):
        assert self.process.poll() is None, f"{self.name} ended:\n{self.log.read_text()[-5000:]}"
        return self.is_healthy()


class Stack:
    """A state folder with its own secrets and ports, and the services that run from it."""

    def __init__(self):
        # Not under pytest's folder, which is closed to the user that PostgreSQL runs as.
        self.state = Path(tempfile.mkdtemp(prefix="peakflow-stack-"))
        self.state.chmod(0o711)
        self.ports = {name: free_port() for name in PORTS}
        self.services = {}
        foreign = ("AIRFLOW", "PEAKFLOW", "SPARK", "PYSPARK", "STACK")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(foreign)},
            **{f"STACK_{name}_PORT": str(port) for name, port in self.ports.items()},
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "STACK_STATE": str(self.state),
            "STACK_SECRETS": str(self.state / "secrets"),
            "STACK_DAEMON_MEMORY": "256m",
        }
        subprocess.run([SCRIPTS / "secrets.sh"], env=self.environment, check=True)

    def secret(self, name):
        return (self.state / "secrets" / name).read_text()

    def launch(self, name, label=None, **environment):
        label = label or name
        service = Service(name, self.environment | environment, self.state / f"{label}.log")
        self.services[label] = service
        service.launch()
        return service

    def start(self, *names, **environment):
        for service in [self.launch(name, **environment) for name in names]:
            service.wait()

    def stop(self, *labels):
        for label in labels:
            if label in self.services:
                self.services.pop(label).stop()

    def processes(self):
        running = [service.process for service in list(self.services.values())]
        return [process for each in running if each for process in family(each)]

    @contextmanager
    def without(self, label):
        """Kill a service, and start it again afterwards."""
        self.services[label].kill()
        try:
            yield
        finally:
            self.services[label].start()

    def close(self):
        self.stop(*reversed(self.services))
        shutil.rmtree(self.state)
