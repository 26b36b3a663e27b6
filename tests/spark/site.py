"""Runs jobs as the operators do, on a shared Spark session."""

import uuid

import pandas as pd

from peakflow.request import RESULTS_URL, SOURCE_URL, Request
from peakflow.settings import Settings
from peakflow.spark import main
from peakflow.store.database import connect


class Site:
    def __init__(self, spark, url, root, monkeypatch):
        self.spark, self.url, self.root = spark, url, root
        self.engine = connect(url)
        monkeypatch.setenv(SOURCE_URL, url)
        monkeypatch.setenv(RESULTS_URL, url)

    def load(self, table, frame):
        pd.DataFrame(frame).to_sql(table, self.engine, index=False, if_exists="replace")

    def request(
        self, dag_id="friend_groups", day="2026-01-10", partitions=None, timezone="UTC", **settings
    ):
        """A new run, with one folder for all its steps."""
        run_id = uuid.uuid4().hex
        folder = f"{self.root}/{dag_id}/{day}/{run_id}"
        settings = Settings.parse(settings)
        return Request(
            dag_id, run_id, day, timezone, self.root, folder, folder, settings, partitions
        )

    def run(self, request, *jobs):
        """Run jobs in turn, a loop as one pass without a cap. Returns the last summary."""
        return [main.run(self.spark, job, request) for job in jobs][-1]

    def table(self, request, name):
        return self.spark.read.parquet(f"{request.output}/{name}").toPandas()

    def query(self, sql):
        with self.engine.connect() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(sql)]
