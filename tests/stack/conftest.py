import pytest

from tests.stack.cluster import Cluster


@pytest.fixture(scope="session")
def cluster():
    cluster = Cluster()
    try:
        cluster.start_cluster()
        yield cluster
    finally:
        cluster.close()
