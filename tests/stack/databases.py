"""Empty databases on real PostgreSQL, MariaDB and MySQL servers."""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import sqlalchemy as sa

from tests.stack.services import Stack, free_port, wait_for

SERVICES = {"postgresql": "postgres", "mariadb": "mariadb", "mysql": "mysql"}


def url_of(stack, kind, database="peakflow"):
    port = stack.ports[SERVICES[kind].upper()]
    password = stack.secret("database-password")
    driver = "postgresql+psycopg" if kind == "postgresql" else "mysql+pymysql"
    url = sa.URL.create(driver, "peakflow", password, "127.0.0.1", port, database)
    return url.render_as_string(hide_password=False)


@cache
def server(kind):
    """A stack that runs this database alone, until the tests end."""
    stack = Stack()
    atexit.register(stack.close)
    stack.start(SERVICES[kind])
    return stack


@contextmanager
def fresh_database(kind):
    """The URL of a new database, which goes with its server when the tests end."""
    name = f"test_{uuid.uuid4().hex}"
    engine = sa.create_engine(url_of(server(kind), kind), poolclass=sa.NullPool)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    yield url_of(server(kind), kind, name)


@contextmanager
def pgbouncer(database_url):
    """The same database's URL through a PgBouncer in transaction mode."""
    url, port = sa.make_url(database_url), free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory(prefix="peakflow-pgbouncer-") as folder:
        Path(folder, "users.txt").write_text(f'"{url.username}" "{url.password}"\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {folder}/users.txt\npool_mode = transaction\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)
        command = ["/usr/sbin/pgbouncer", "--quiet", f"{folder}/pgbouncer.ini"]
        with subprocess.Popen(command, user=user) as process:
            try:
                wait_for(listens, "PgBouncer", 30)
                yield url.set(port=port).render_as_string(hide_password=False)
            finally:
                process.kill()


@contextmanager
def standby():
    """The URLs of a new PostgreSQL server and of its standby, which lets no query delay it."""
    with closing(Stack()) as primary, closing(Stack()) as replica:
        primary.start("postgres")
        primary.stop("postgres")
        with (primary.state / "postgres/cluster/pg_hba.conf").open("a") as rules:
            rules.write("host replication all all scram-sha-256\n")
        copied = [primary.state / "postgres", primary.state / "secrets"]
        subprocess.run(["cp", "--archive", *copied, replica.state], check=True)

        password, cluster = primary.secret("database-password"), replica.state / "postgres/cluster"
        address = f"host=127.0.0.1 port={primary.ports['POSTGRES']} user=peakflow"
        (cluster / "standby.signal").touch()
        (cluster / "standby.signal").chmod(0o666)
        (cluster / "postgresql.auto.conf").write_text(
            f"primary_conninfo = '{address} password=''{password}'''\n"
            "max_standby_streaming_delay = 0\n"
        )
        primary.start("postgres")
        replica.start("postgres")
        yield url_of(primary, "postgresql"), url_of(replica, "postgresql")
