"""Empty databases on real PostgreSQL, MariaDB and MySQL servers."""

import atexit
import subprocess
import uuid
from contextlib import closing, contextmanager
from functools import cache

import sqlalchemy as sa

from tests.stack.services import Stack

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
