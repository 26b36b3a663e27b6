"""A real Spark Connect server, started as a run starts its own."""

import os
import sys
import uuid
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

from airflow.sdk import Connection

from peakflow.core.server_folder import FINISHED
from peakflow.flow.session import launch
from peakflow.flow.session.lease import Lease
from peakflow.flow.session.submission import Submission
from peakflow.pipeline import find_pipeline

# One archive of Spark's classes for all tests and their homes. It goes with the environment.
CACHE = Path(sys.prefix, "peakflow-cache")


def take_lease(run, master, conf=(), **environment):
    def start(folder):
        submission = Submission(Connection(conn_id="spark", conn_type="spark", host=master))
        with mock.patch.dict(os.environ, environment, AIRFLOW__PEAKFLOW__CACHE=str(CACHE)):
            return launch.server_orders(submission, find_pipeline("db_to_hdfs"), dict(conf), folder)

    return Lease.take(run, (master, conf), start)


@contextmanager
def running_server(master, conf=(), **environment):
    with closing(take_lease(uuid.uuid4().hex, master, conf, **environment)) as lease:
        yield lease.endpoint(print)
        lease.end(FINISHED)
