"""`docker-compose.yaml`, as far as it can be checked without starting it."""

import re
import subprocess

import pytest
import yaml

from tests.stack.services import CHECKOUT, SCRIPTS

ONE_OFF = {"secrets", "sample-data"}
TESTS_ONLY = {"mysql"}


@pytest.fixture(scope="module")
def services():
    command = "docker compose config || docker-compose config"
    done = subprocess.run(command, shell=True, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


def test_it_runs_every_service_by_the_scripts_that_the_tests_use(services):
    started = set()
    for name in services.keys() - ONE_OFF:
        script, service = services[name]["command"]
        assert script == "stack/start.sh"
        assert services[name]["healthcheck"]["test"] == ["CMD", "stack/check.sh", service]
        started.add(service)
    assert started | TESTS_ONLY == set(
        re.findall(r"^start_(\S+)\(", (SCRIPTS / "start.sh").read_text(), re.M)
    )


def test_its_settings_are_ones_that_the_scripts_read_and_its_hosts_exist(services):
    known = set(re.findall(r"\{(STACK_\w+):=", (SCRIPTS / "settings.sh").read_text()))
    for service in services.values():
        settings = service.get("environment", {})
        assert {name for name in settings if name.startswith("STACK_")} <= known
        assert {settings[name] for name in settings if name.endswith("_HOST")} <= services.keys()


def test_ports_are_published_on_loopback_alone(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert ports
    assert all("127.0.0.1" in str(port) for port in ports)
