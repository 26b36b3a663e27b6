"""A session outlasts the server's limit on idle time, for as long as its job runs."""

import time

import pytest

from peakflow.spark import client
from tests.spark.server import running_server

_IDLE_LIMIT = {
    "spark.connect.session.manager.defaultSessionTimeout": "2s",
    "spark.connect.session.manager.maintenanceInterval": "200ms",
}


@pytest.mark.slow
def test_a_session_lasts_through_a_long_query_and_through_work_without_spark(monkeypatch):
    with running_server("local[1]", _IDLE_LIMIT) as server:
        monkeypatch.setattr(client, "_SECONDS_BETWEEN_KEEP_ALIVES", 0.2)
        with client.session_on(server) as spark:
            sleep = "SELECT java_method('java.lang.Thread', 'sleep', 3000L)"
            assert len(spark.sql(sleep).collect()) == 1
            time.sleep(3)
            assert spark.range(5).count() == 5

        monkeypatch.setattr(client, "_SECONDS_BETWEEN_KEEP_ALIVES", 600)
        with pytest.raises(Exception, match="SESSION_CLOSED"), client.session_on(server) as spark:
            spark.range(5).count()
            time.sleep(3)
            spark.range(5).count()
