"""A session on a Spark Connect server."""

import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import cast

from pyspark.sql import SparkSession
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession as ConnectSession

from peakflow.core.endpoint import Endpoint
from peakflow.core.spark_conf import connect_mode

# PySpark would wait ten minutes for a server that is gone. These wait a quarter of a second, and
# some 17 seconds. A longer outage is left to the task's own retries.
_RETRIES_ON_LOOPBACK, _RETRIES = 2, 5
# A server closes a session that has made no call for a while, by default an hour, even if a query
# of it is running. A site's server may allow much less, and its limit cannot be changed from here.
_SECONDS_BETWEEN_KEEP_ALIVES = 20.0


@contextmanager
def session_on(server: Endpoint, conf: Mapping[str, str] = {}) -> Iterator[SparkSession]:
    """Open a session with the settings in `conf` that a session may change. Stop it on exit."""
    warnings.filterwarnings("ignore", ".*support pandas")  # the jobs use Arrow alone
    with connect_mode():
        spark = ConnectSession.builder.channelBuilder(_Channel(server)).create()
        ended = threading.Event()
        try:
            retries = _RETRIES_ON_LOOPBACK if server.is_local else _RETRIES
            spark.client.set_retry_policies([DefaultPolicy(max_retries=retries)])
            if server.is_local:  # where no proxy cuts a call, and a query ends with its client
                spark.client.disable_reattachable_execute()
            for name, value in conf.items():
                if spark.conf.isModifiable(name):
                    spark.conf.set(name, value)
            threading.Thread(target=_keep_alive, args=(spark, ended), daemon=True).start()
            yield cast(SparkSession, spark)
        finally:
            ended.set()
            spark.stop()


def _keep_alive(spark: ConnectSession, ended: threading.Event) -> None:
    """Make a trivial call from time to time, so that the server does not close the session."""
    while not ended.wait(_SECONDS_BETWEEN_KEEP_ALIVES):
        with suppress(Exception):  # if the fault lasts, the job's own next call reports it
            spark.conf.get("spark.sql.session.timeZone")


class _Channel(DefaultChannelBuilder):
    """A channel that sends its token without TLS to the local server's exact address.

    PySpark allows that only for the name `localhost`, which may be another user's IPv6 port.
    """

    def __init__(self, server: Endpoint) -> None:
        host = "localhost" if server.is_local else server.host
        no_proxy = [("grpc.enable_http_proxy", 0)] if server.is_local else None
        super().__init__(f"sc://{host}:{server.port}", no_proxy)
        self._server = server
        given = {"token": server.token, "user_id": server.user, "use_ssl": server.use_ssl}
        for name, value in given.items():
            if value:
                self.set(name, str(value))

    @property
    def endpoint(self) -> str:
        return f"{self._server.host}:{self._server.port}"
