"""Airflow connections, opened on real databases."""

import json
import logging
import subprocess
import uuid

import pytest
import sqlalchemy as sa

from peakflow.errors import InputError
from tests.stack.databases import server
from tests.store.sql import execute

CIPHER = "SHOW SESSION STATUS LIKE 'Ssl_cipher'"


@pytest.fixture
def url_of(tmp_path, monkeypatch):
    """The URL of a connection, given as its URI or as its fields."""
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    # Importing Airflow takes over the root logger, which the other tests share.
    monkeypatch.setattr(logging.root, "handlers", [])
    level = logging.root.level
    from airflow.sdk import Connection

    from peakflow.flow.connections.databases import database_url

    def url_of(uri=None, **fields):
        if uri:
            return database_url(Connection.from_uri(uri, "site"))
        return database_url(Connection.from_json(json.dumps(fields), "site"))

    yield url_of
    logging.root.setLevel(level)


@pytest.fixture
def opened(url_of, database_url):
    """The URL of a connection to the test's database, with some extras."""
    url = sa.make_url(database_url)
    fields = {"host": url.host, "port": url.port, "schema": url.database}
    fields |= {"conn_type": url.get_backend_name(), "login": url.username, "password": url.password}
    return lambda extra, **changes: url_of(**fields | changes, extra=extra)


def test_a_sqlite_path_may_be_relative_and_read_only(url_of, tmp_path, monkeypatch):
    (tmp_path / "my data").mkdir()
    file = tmp_path / "my data/100% #1.db"
    execute(url_of(conn_type="sqlite", host=str(file)), "CREATE TABLE users AS SELECT 1 AS id")
    monkeypatch.chdir(tmp_path)
    urls = [
        url_of("sqlite://my%20data/100%25%20%231.db?mode=ro"),
        url_of(f"{file.as_uri().replace('file', 'sqlite', 1)}?mode=ro"),
        url_of(conn_type="sqlite", host="my data/100% #1.db", extra={"mode": "ro"}),
    ]
    monkeypatch.chdir("/")  # as a driver may start elsewhere
    for url in urls:
        assert execute(url, "SELECT id FROM users") == [(1,)]
        with pytest.raises(sa.exc.OperationalError, match="readonly"):
            execute(url, "DELETE FROM users")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"conn_type": "oracle"}, "'oracle', which peakflow can only read"),
        ({"extra": {"ssl_mode": "always"}}, "ssl_mode cannot be 'ALWAYS'"),
        ({"extra": {"ssl_disabled": "never"}}, "ssl_disabled must be true or false"),
        ({"extra": {"iam": True}}, "can't log in to MySQL by `iam`"),
    ],
)
def test_a_connection_that_cannot_work_is_named(url_of, fields, message):
    with pytest.raises(InputError, match=f"The connection 'site'.*{message}"):
        url_of(**{"conn_type": "mysql"} | fields)


@pytest.mark.parametrize("conn_type", ["mysql", "postgres"])
def test_the_password_is_masked_as_typed_and_as_the_url_spells_it(url_of, conn_type):
    from airflow.sdk._shared.secrets_masker import redact

    password = f"{conn_type} p@ss%41+/word"
    url = url_of(conn_type=conn_type, host="db", login="reader", password=password)
    assert sa.make_url(url).password == password
    assert redact(password) == "***"
    assert redact(url).endswith("://reader:***@db")


@pytest.mark.databases("postgresql")
def test_postgresql_extras_are_read_as_by_its_hook(opened):
    extra = {
        "cursor": "dictcursor",
        "sqlalchemy_scheme": "postgresql+psycopg2",
        "sqlalchemy_query": {"application_name": "nightly"},
        "options": "-c search_path=shop",
        "sslmode": "prefer",
        "keepalives": True,
        "iam": False,
    }
    query = "SELECT current_setting('application_name'), current_setting('search_path')"
    assert execute(opened(extra), query) == [("nightly", "shop")]


def test_a_postgresql_host_may_be_a_sockets_folder(url_of):
    url = url_of(conn_type="postgres", host="/run/postgresql", port=5433, schema="site", login="me")
    engine = sa.create_engine(url)
    _, arguments = engine.dialect.create_connect_args(engine.url)
    assert [str(arguments[key]) for key in ("host", "port", "dbname")] == [
        *("/run/postgresql", "5433", "site")
    ]


@pytest.mark.databases("mariadb", "mysql")
def test_mysql_extras_are_read_as_by_its_hook(opened, database_url, request):
    extra = {"cursor": "SSDictCursor", "charset": "utf8", "client": "mysqlclient", "team": "data"}
    assert execute(opened(extra), "SELECT '标题🙂'") == [("标题🙂",)]

    socket = next(server(request.node.callspec.params["database_url"]).state.glob("**/socket"))
    assert execute(opened({"unix_socket": str(socket)}, port=None), "SELECT 1") == [(1,)]

    login = f"reader_{uuid.uuid4().hex[:8]}"
    execute(database_url, f"CREATE USER {login} IDENTIFIED BY '密码 é'")
    assert execute(opened({}, login=login, password="密码 é", schema=None), "SELECT 1") == [(1,)]


@pytest.mark.databases("mysql")
def test_tls_is_on_unless_it_is_turned_off(opened, database_url, tmp_path):
    files = server("mysql").state / "mysql/cluster"  # MySQL makes its own certificates
    ca, stranger = str(files / "ca.pem"), str(tmp_path / "stranger.pem")
    new_authority = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=stranger", "-out", stranger]
    subprocess.run([*new_authority, "-keyout", tmp_path / "key"], check=True, capture_output=True)

    def is_encrypted(extra, **changes):
        return bool(execute(opened(extra, **changes), CIPHER)[0][1])

    for extra in (
        {},
        {"ssl_disabled": False},
        {"ssl_disabled": "False"},
        {"ssl_mode": "REQUIRED"},
        {"ssl": {"ca": ca}},
        {"ssl": json.dumps({"ca": ca}), "ssl_mode": "VERIFY_CA"},
        {"ssl_ca": ca, "ssl_verify_cert": True},
    ):
        assert is_encrypted(extra), extra
    assert not is_encrypted({"ssl_disabled": True})
    assert not is_encrypted({"ssl_mode": "DISABLED"})
    for extra in (
        {"ssl": {"ca": stranger}},
        {"ssl": {"ca": ca}, "ssl_mode": "VERIFY_IDENTITY"},  # its certificate names no host
        {"ssl_ca": ca},
        {"ssl_mode": "VERIFY_CA"},  # by the system's authorities
    ):
        with pytest.raises(sa.exc.OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            is_encrypted(extra)

    login = f"reader_{uuid.uuid4().hex[:8]}"
    execute(database_url, f"CREATE USER {login} REQUIRE X509")
    own = {"ca": ca, "cert": str(files / "client-cert.pem"), "key": str(files / "client-key.pem")}
    assert is_encrypted({"ssl": own}, login=login, password=None, schema=None)


@pytest.mark.databases("mariadb")
def test_a_server_without_tls_is_refused_if_tls_is_required(opened):
    if execute(opened({}), CIPHER)[0][1]:
        pytest.skip("This MariaDB makes its own certificate")
    with pytest.raises(sa.exc.OperationalError, match="SSL is required"):
        execute(opened({"ssl_mode": "REQUIRED"}), CIPHER)
