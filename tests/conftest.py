import os
import sys

import pytest
from hypothesis import settings

from peakflow.spark_conf import spark_conf

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """The one Spark session that all job tests share."""
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    conf = spark_conf("local") | {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark"))}
    # A task may fail once, as on a cluster.
    with SparkSession.builder.master("local[2,2]").config(map=conf).getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        yield session


@pytest.fixture
def site(spark, tmp_path, monkeypatch):
    """A SQLite database and a storage root, to run jobs on."""
    from tests.jobs.site import Site

    return Site(spark, f"sqlite:///{tmp_path}/site.db", str(tmp_path / "root"), monkeypatch)
