"""`peakflow ui`: Airflow with its scheduler, on loopback alone."""

import argparse
import contextlib
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from peakflow.errors import InputError

# `airflow standalone` would also open log servers on every interface.
_SERVICES = {
    "api-server": [],
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
    "triggerer": ["--skip-serve-logs"],  # for your own DAGs; without one, the home page shows red
}


def run(args: argparse.Namespace) -> None:
    if args.airflow_home:
        raise InputError("`peakflow ui` starts the embedded Airflow. Leave out --airflow-home.")
    if _listening(args.port):
        raise InputError(f"Port {args.port} is taken. Choose another with --port.")
    home, address = Path(os.environ["AIRFLOW_HOME"]), f"http://127.0.0.1:{args.port}"
    os.environ.update(
        AIRFLOW__API__HOST="127.0.0.1",
        AIRFLOW__API__PORT=str(args.port),
        AIRFLOW__CORE__EXECUTION_API_SERVER_URL=f"{address}/execution/",
        PEAKFLOW_EMBEDDED_UI="1",
    )
    password = _admin_password(home / "simple_auth_manager_passwords.json.generated")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Airflow ...", flush=True)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as running:
        services = {}
        for name, options in _SERVICES.items():
            log = home / f"logs/{name}.log"
            services[log] = running.enter_context(_service([name, *options], log))
            while not _listening(args.port):  # tasks can't start without the API server
                _watch(services)
        print(f"Airflow is at {address}\nUser: admin\nPassword: {password}", flush=True)
        print("To try it, trigger demo_friend_groups or demo_title_topics.", flush=True)
        print("Ctrl-C stops.", flush=True)
        while True:
            _watch(services)


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _admin_password(file: Path) -> str:
    """Return the admin's password, creating it here because Airflow would log one that it made."""
    file.touch(mode=0o600)
    passwords = {"admin": secrets.token_urlsafe(12)} | json.loads(file.read_text() or "{}")
    file.write_text(json.dumps(passwords))
    return passwords["admin"]


@contextlib.contextmanager
def _service(arguments: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as output:
        command = [sys.executable, "-m", "airflow", *arguments]
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        yield process
    finally:
        if process.poll() is None:
            service = psutil.Process(process.pid)
            family = [service, *service.children(recursive=True)]
            process.terminate()
            for survivor in psutil.wait_procs(family, timeout=10)[1]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    survivor.kill()


def _watch(services: dict[Path, subprocess.Popen[bytes]]) -> None:
    time.sleep(0.5)
    for log, process in services.items():
        if process.poll() is not None:
            raise InputError(f"Airflow's {log.stem} has stopped. Its log: {log}")
