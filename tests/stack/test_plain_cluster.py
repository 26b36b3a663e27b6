"""A standalone cluster with no authentication or encryption, as Spark sets one up by default."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from datetime import date

import pytest

from peakflow import samples
from peakflow.intake.load import load_rows
from peakflow.store.database import connect
from tests.stack import databases
from tests.stack.cluster import WORKERS, Cluster
from tests.stack.driver import Driver
from tests.stack.services import free_port
from tests.stack.test_faults import FRIENDS, Results, new_request

RELAY_HOST = "127.0.0.2"


@contextmanager
def relay(port, streams):
    """Pass connections on to the driver, and keep what it sends in `streams`."""

    def copy(source, target, kept):
        with suppress(OSError):
            while data := source.recv(65536):
                kept += data
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as driver:
                inward = self.request, driver, bytearray()
                threading.Thread(target=copy, args=inward, daemon=True).start()
                streams.append(sent := bytearray())
                copy(driver, self.request, sent)

    with socketserver.ThreadingTCPServer((RELAY_HOST, port), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@pytest.fixture
def sent():
    """All that the driver sends to the master and the executor, a stream for each connection."""
    return []


@pytest.fixture
def plain_cluster(sent):
    cluster, ports = Cluster(), (free_port(), free_port())
    cluster.root = str(cluster.state / "root")
    (cluster.state / "secrets/spark/spark-defaults.conf").write_text(
        "spark.master.rest.enabled false\n"
    )
    cluster.spark_conf |= {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": RELAY_HOST,
        "spark.driver.port": ports[0],
        "spark.driver.blockManager.port": ports[1],
        "spark.broadcast.compress": "false",
    }
    try:
        with relay(ports[0], sent), relay(ports[1], sent):
            cluster.start("spark-master")
            cluster.launch_worker(WORKERS[0]).wait()
            yield cluster
    finally:
        cluster.close()


@pytest.fixture
def driver(plain_cluster):
    driver = Driver(plain_cluster)
    driver.start()
    yield driver
    driver.kill()


def test_the_password_reaches_no_executor(plain_cluster, driver, sent):
    def was_sent(text):
        return any(text.encode() in stream for stream in sent)

    request = new_request(plain_cluster, "friend_groups", recommendations=3)
    with databases.fresh_database("postgresql") as url:
        load_rows(connect(url), "users", samples.users(300, 1, date(2026, 1, 10)))
        driver.session.run(url, request, *FRIENDS, "publish")
        assert driver.session.summary(request, "export")["rows"] == 300
        Results("postgresql", url).assert_shows(driver, request)

    assert was_sent(driver.session.echo_on_an_executor("what a task holds can be read"))
    assert not was_sent(databases.server("postgresql").secret("database-password")[:12])
