"""Empty databases on real PostgreSQL, MariaDB and MySQL servers."""

import atexit
import uuid
from contextlib import contextmanager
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
