"""A run's server lives as long as its steps need it. Here a shell plays the server."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from peakflow.core.failure import out_of_memory
from peakflow.core.server_folder import FINISHED
from peakflow.flow.session import keeper
from peakflow.flow.session.keeper import Orders
from peakflow.flow.session.lease import Lease, ServerEndedError, end_servers
from tests.spark.server import take_lease
from tests.stack.services import living, wait_for

SERVE = 'echo $$ > "$0/draft"; mv "$0/draft" "$0/port"; exec sleep 600'  # its pid for a port
STEP = """
import sys
from tests.flow.test_lease import take
print(take().endpoint(str).port, flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    end_servers("run")


def take(settings="", idle_seconds=600, script=SERVE, kill_command=None):
    def start(folder):
        command = ["sh", "-c", script, str(folder)]
        return Orders(str(folder), command, idle_seconds, kill_command), os.environ

    return Lease.take("run", settings, start)


def step(**more):
    """The server's process, after a step that went well."""
    with closing(take(**more)) as lease:
        server = psutil.Process(lease.endpoint(print).port)
        lease.keep()
    return server


def test_steps_share_a_server_and_the_last_leaves_nothing(tmp_path):
    server = step(kill_command=["touch", str(tmp_path / "killed")])
    assert step() == server
    assert [folder.stat().st_mode & 0o077 for folder in tmp_path.iterdir()] == [0]
    with closing(take()) as lease:
        lease.end(FINISHED)
    assert not living([server])
    assert list(tmp_path.iterdir()) == []


def test_a_step_that_fails_ends_the_server_and_its_application(tmp_path):
    server = step(kill_command=["touch", str(tmp_path / "killed")])
    take().close()
    assert not living([server])
    assert [file.name for file in tmp_path.iterdir()] == ["killed"]


def test_a_step_that_is_killed_ends_the_server(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STEP], **pipes) as task:
        server = psutil.Process(int(task.stdout.readline()))
        task.kill()
    wait_for(lambda: not living([server]) and not list(tmp_path.iterdir()), "the server to end")


def test_a_server_that_no_step_comes_to_ends_and_a_late_step_starts_another():
    server = step(idle_seconds=0)
    wait_for(lambda: not living([server]), "the server to end")
    assert step() != server


def test_other_settings_get_another_server():
    server = step(settings="2g")
    assert step(settings="4g") != server
    assert not living([server])


def test_a_folder_that_others_can_write_to_is_not_trusted(tmp_path):
    server = step()
    [folder] = tmp_path.iterdir()
    folder.chmod(0o777)
    try:
        assert step() != server
    finally:
        folder.chmod(0o700)


def test_a_server_that_the_system_kills_is_explained():
    with closing(take(script=f"kill -{signal.SIGKILL:d} $$")) as lease:
        with pytest.raises(ServerEndedError):
            lease.endpoint(print)
        assert out_of_memory(lease.lines, "local").startswith("The driver was killed")


def keeper_of(server):
    return next(each for each in server.parents() if keeper.__name__ in each.cmdline())


def test_a_keeper_that_is_told_to_stop_ends_the_server_and_its_application(tmp_path):
    server = step(kill_command=["touch", str(tmp_path / "killed")])
    (its_keeper := keeper_of(server)).terminate()
    wait_for(lambda: not living([its_keeper, server]), "both to end", 30)
    assert [file.name for file in tmp_path.iterdir()] == ["killed"]


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["the JVM", "the keeper"])
def test_shuffle_files_are_private_and_nothing_stays_after_a_kill(tmp_path, victim):
    from peakflow.spark.client import session_on

    with closing(take_lease("run", "local[1]")) as lease:
        with session_on(lease.endpoint(print)) as spark:
            spark.range(100).repartition(2).collect()
            [folder] = tmp_path.iterdir()
            assert list(folder.rglob("shuffle_*"))
            assert folder.stat().st_mode & 0o077 == 0
        lease.keep()
    mine = living(psutil.Process().children(recursive=True))
    [jvm] = (each for each in mine if each.name() == "java" and str(folder) in each.cmdline())
    everyone = [keeper_of(jvm), jvm, *jvm.children(recursive=True)]

    (jvm if victim == "the JVM" else keeper_of(jvm)).kill()

    wait_for(lambda: not living(everyone), "Spark's processes to end", 60)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("token", [None, "guess"])
def test_the_real_server_refuses_a_client_without_its_token(spark_server, token):
    from peakflow.spark.client import session_on

    with (
        pytest.raises(Exception, match="UNAUTHENTICATED"),
        session_on(replace(spark_server, token=token)) as stranger,
    ):
        stranger.range(1).count()
