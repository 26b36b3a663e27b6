"""WebHDFS's faults, from a small server. `tests/stack/test_hdfs_files.py` has the real one."""

import json
import ssl
import subprocess
import threading
import traceback
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests
from airflow.sdk import Connection

from peakflow.errors import InputError
from peakflow.flow.connections.storage import webhdfs
from peakflow.flow.connections.storage.webhdfs import WebHdfsFiles
from peakflow.storage.summary_files import read_summary
from peakflow.summaries import ExportSummary
from tests.results.results import exported
from tests.stack.services import free_port

FOLDER = "hdfs://127.0.0.1:8020/run"
SUMMARY = 200, asdict(exported("users", rows=7))
DONE, REFUSED = (200, {"boolean": True}), (200, {"boolean": False})
OPERATIONS = [
    lambda files: read_summary(files, FOLDER, ExportSummary),
    lambda files: files.names(FOLDER),
    lambda files: files.write(f"{FOLDER}/file", b""),
    lambda files: files.delete(FOLDER),
]


def remote(status, exception, message="as the server says"):
    return status, {"RemoteException": {"exception": exception, "message": message}}


def files_at(port, host="127.0.0.1", **extra):
    return WebHdfsFiles(
        Connection(conn_id="webhdfs_default", host=host, port=port, extra=json.dumps(extra))
    )


@pytest.fixture
def serve(monkeypatch):
    """Starts a server that gives these answers in turn, and then the last one for ever."""
    at_once = webhdfs._WHILE_UNAVAILABLE.new(backoff_factor=0)
    monkeypatch.setattr(webhdfs, "_WHILE_UNAVAILABLE", at_once)
    monkeypatch.setattr(webhdfs, "_SECONDS_BETWEEN_ROUNDS", 0)

    def start(*answers, address=("127.0.0.1", 0), tls=None):
        waiting = list(answers)

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                status, body = waiting.pop(0) if len(waiting) > 1 else waiting[0]
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.send_response(status)
                if status == 307:
                    self.send_header("Location", body or f"http://{self.headers['Host']}/")
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            do_GET = do_PUT = do_DELETE = answer

        server = servers.enter_context(HTTPServer(address, Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.callback(server.shutdown)
        return server.server_port

    with ExitStack() as servers:
        yield start


@pytest.mark.parametrize("operation", OPERATIONS, ids=["read", "names", "write", "delete"])
@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (remote(403, "AccessControlException"), PermissionError, "403 Forbidden.*server says"),
        ((403, "<p>From a proxy"), PermissionError, "403 Forbidden for /run"),
        (remote(403, "SafeModeException"), OSError, "403 Forbidden"),
        ((503, ""), OSError, "503 Service Unavailable for /run"),
        ((404, "<p>No WebHDFS here"), OSError, "404 Not Found"),
    ],
)
def test_a_bad_answer_is_named_and_not_taken_for_a_missing_file(
    serve, operation, answer, error, message
):
    with pytest.raises(OSError, match=message) as raised:
        operation(files_at(serve(answer)))
    assert raised.type is error


def test_an_unavailable_server_is_asked_again(serve):
    assert (
        read_summary(files_at(serve((503, ""), (503, ""), SUMMARY)), FOLDER, ExportSummary).rows
        == 7
    )


def test_a_dead_or_standby_namenode_is_passed_over(serve):
    port = serve(SUMMARY)
    serve(remote(403, "StandbyException"), address=("127.0.0.2", port))
    files = files_at(port, host="127.0.0.3, 127.0.0.2,127.0.0.1")
    assert read_summary(files, FOLDER, ExportSummary).rows == 7


def test_a_failover_is_waited_for_but_not_for_ever(serve, monkeypatch):
    standby = remote(403, "StandbyException")
    port = serve(standby, standby, remote(403, "RetriableException"), SUMMARY)
    files = files_at(None, host=f"127.0.0.1:{serve(standby)},127.0.0.1:{port}")
    assert read_summary(files, FOLDER, ExportSummary).rows == 7

    monkeypatch.setattr(webhdfs, "_FAILOVER_SECONDS", 0)
    with pytest.raises(ConnectionError, match=r"No NameNode of .* has been active"):
        files_at(None, host=f"127.0.0.1:{serve(standby)},127.0.0.1:{serve(standby)}").read(FOLDER)


def test_a_namenode_that_has_just_restarted_is_passed_over(serve):
    restarted = serve(remote(403, "IOException", "Failed to find datanode, suggest to check"))
    active = serve((307, ""), (201, ""), DONE, SUMMARY)
    files = files_at(None, host=f"127.0.0.1:{restarted},127.0.0.1:{active}")
    files.write(f"{FOLDER}/file", b"content")
    assert read_summary(files, FOLDER, ExportSummary).rows == 7


@pytest.mark.parametrize("is_there", [True, False])
def test_a_rename_that_is_repeated_after_a_failover_counts_if_the_first_worked(serve, is_there):
    gone = remote(404, "FileNotFoundException")
    listing = 200, {"FileStatuses": {"FileStatus": [{"pathSuffix": "", "length": 7}]}}
    files = files_at(serve((307, ""), (201, ""), gone, gone, listing if is_there else gone))
    with nullcontext() if is_there else pytest.raises(FileNotFoundError):
        files.write(f"{FOLDER}/file", b"content")


def test_a_gateway_that_cannot_overwrite_has_the_old_file_deleted_first(serve):
    draft = 200, {"FileStatus": {"type": "FILE"}}
    files = files_at(serve((307, ""), (201, ""), REFUSED, draft, DONE, DONE, SUMMARY))
    files.write(f"{FOLDER}/file", b"content")
    assert read_summary(files, FOLDER, ExportSummary).rows == 7


def test_a_dead_datanode_is_named_at_once_and_its_token_is_not(serve):
    datanode = free_port()
    port = serve((307, f"http://127.0.0.1:{datanode}/run?delegation=HAAH-token_1&op=CREATE"))
    files = files_at(None, host=f"127.0.0.1:{port},localhost:{port}")
    with pytest.raises(requests.ConnectionError, match=f"port={datanode}") as raised:
        files.write(f"{FOLDER}/file", b"")
    assert "token_1" not in "".join(traceback.format_exception(raised.value))


@pytest.fixture
def name_services(tmp_path, monkeypatch):
    namenodes = {"Ours.a": "127.0.0.8", "Ours.b": "127.0.0.1", "theirs.a": "127.0.0.9"}
    entries = "".join(
        f"<property><name>dfs.namenode.rpc-address.{name}</name><value>{host}:8020</value></property>"
        for name, host in namenodes.items()
    )
    (tmp_path / "hdfs-site.xml").write_text(f"<configuration>{entries}</configuration>")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))


@pytest.mark.parametrize("host", ["", "127.0.0.2:8020", "localhost", "Ours", "gateway"])
def test_the_connections_cluster_goes_by_several_names(serve, name_services, host):
    files = files_at(serve(SUMMARY), host="127.0.0.1,127.0.0.2", hdfs_hosts="gateway")
    assert read_summary(files, f"hdfs://{host}/run", ExportSummary).rows == 7


@pytest.mark.parametrize("host", ["127.0.0.9:8020", "theirs"])
def test_another_cluster_is_refused(serve, name_services, host):
    with pytest.raises(InputError, match=f"hdfs://{host} is not the HDFS of the connection"):
        files_at(serve((200, {"boolean": True}))).delete(f"hdfs://{host}/run")


def test_the_doctor_wants_every_namenode_listed_and_up(serve, name_services):
    def check(*ports):
        host = ",".join(f"127.0.0.1:{port}" for port in ports)
        return webhdfs.check_failover(Connection(conn_id="webhdfs", host=host), "hdfs://ours/run")

    active, standby = serve((200, {"FileStatus": {}})), serve(remote(403, "StandbyException"))
    assert check(standby, active) == f"127.0.0.1:{standby} is standby, 127.0.0.1:{active} is active"
    with pytest.raises(InputError, match="has 2 NameNodes, and the connection 'webhdfs' lacks"):
        check(active)
    with pytest.raises(ConnectionError, match="is down"):
        check(active, free_port())


def test_tls_is_verified_unless_the_connection_says_otherwise(serve, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=namenode -addext"
    names = "subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), names, "-out", certificate, "-keyout", key], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    port = serve(SUMMARY, tls=tls)

    for extra in ({}, {"verify": None}, {"verify": ""}, {"verify": "True"}):
        with pytest.raises(requests.exceptions.SSLError, match="CERTIFICATE_VERIFY_FAILED"):
            files_at(port, use_ssl=True, **extra).read(FOLDER)
    trusting = files_at(port, use_ssl="True", verify=str(certificate))
    assert read_summary(trusting, FOLDER, ExportSummary).rows == 7
    with pytest.warns(match="Unverified HTTPS"):
        assert files_at(port, use_ssl=True, verify=False).read(FOLDER)
