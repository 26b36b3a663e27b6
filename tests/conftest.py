import os
import tempfile

import pytest
from hypothesis import settings

SERVERS = ["postgresql", "mariadb", "mysql"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

# Tests that import Airflow must neither read nor write the developer's own home.
_airflow_home = tempfile.TemporaryDirectory(prefix="peakflow-airflow-")
os.environ["AIRFLOW_HOME"] = _airflow_home.name


@pytest.fixture(scope="session")
def spark_server(tmp_path_factory):
    """The one Connect server that job tests share. A task may fail once, as on a cluster."""
    from tests.spark.server import running_server

    warehouse = {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark"))}
    with running_server("local[2,2]", warehouse) as server:
        yield server


@pytest.fixture(scope="session")
def spark(spark_server):
    from peakflow.spark.client import session_on

    with session_on(spark_server) as session:
        yield session


@pytest.fixture
def site(spark, tmp_path, monkeypatch):
    """A SQLite database and a storage root, to run jobs on."""
    from tests.spark.site import Site

    # A small table then has several files, for several tasks to read.
    monkeypatch.setattr("peakflow.spark.parquet_files.ROWS_A_FILE", 250)
    return Site(spark, f"sqlite:///{tmp_path}/site.db", str(tmp_path / "root"))


@pytest.fixture
def database_url(request, tmp_path):
    """An empty database: SQLite, or with --stack, PostgreSQL, MariaDB and MySQL in turn."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/test.db"
    else:
        from tests.stack.databases import fresh_database

        with fresh_database(request.param) as url:
            yield url


def pytest_addoption(parser):
    parser.addoption("--stack", action="store_true", help="run the tests that need real servers")
    parser.addoption("--wide", action="store_true", help="run the slowest tests, and no others")
    parser.addoption("--hosts", action="store_true", help="run the stack on several hosts")


def pytest_configure(config):
    config.addinivalue_line("markers", "databases(*kinds): the only ones that database_url gives")
    config.addinivalue_line("markers", "slow: runs with --stack, to keep the other tests quick")


def pytest_generate_tests(metafunc):
    if "database_url" in metafunc.fixturenames:
        kinds = SERVERS if metafunc.config.getoption("stack") else ["sqlite"]
        if only := metafunc.definition.get_closest_marker("databases"):
            kinds = [kind for kind in kinds if kind in only.args]
        metafunc.parametrize("database_url", kinds, indirect=True)


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        only = item.get_closest_marker("databases")
        if only and item.callspec.params["database_url"] not in only.args:
            return False
        for suite in ("wide", "hosts"):
            is_of_suite = item.nodeid.startswith(f"tests/{suite}/")
            if config.getoption(suite) or is_of_suite:
                return config.getoption(suite) and is_of_suite
        is_slow = item.nodeid.startswith("tests/stack/") or item.get_closest_marker("slow")
        if config.getoption("stack"):
            return is_slow or "database_url" in item.fixturenames
        return not is_slow

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)
